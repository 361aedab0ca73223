"""What the chain and network engines share."""
