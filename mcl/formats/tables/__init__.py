"""Where tables come from: text, workbooks and data frames."""
