"""Random scripts that are well formed, so that they get past the checks and into rules and queries.

Each `assert` in them compares two ways to the same answer, and must hold.
"""

import re

# What each symbol can become. Those listed first end the recursion.
FORMS = {
    "NUM": """x; y; x; y; 0; 1; 2; p; K; (NUM + NUM); (NUM - NUM); (NUM * NUM); (NUM / POS); (NUM // POS);
        (NUM mod POS); (-NUM); NUM^2; POS^INT; min(NUM, NUM); max(NUM, NUM, NUM); abs(NUM); floor(NUM); ceil(NUM);
        (NUM if TEST else NUM); (TEST); f(NUM); get(m, INT, NUM); v[INT mod 3]; sum([NUM * k for k in 0..INT]);
        sum([k for k in v when k < NUM]); len(INT..INT); choose(abs(INT), INT); binomial(INT, 3, CHANCE); sqrt(POS);
        log(POS); poisson(INT, POS); {lo: NUM, hi: NUM}[w]; (NUM, NUM)[INT mod 2]; (1 / x if x != 0 else NUM);
        (2^62 * INT mod 7); prod([NUM, NUM])""",
    "INT": "x; y; 0; 1; K; (INT + INT); (INT - INT); (INT // 2); min(INT, INT); (INT if TEST else INT); (INT mod 3)",
    "POS": "1; 2; 3; 0.5; 1.5; (abs(NUM) + 1); (y + 2); (1 + (TEST))",
    "TEST": """x > 0; y == 1; w == lo; w != hi; true; NUM < NUM; NUM == NUM; NUM <= NUM < NUM; (not TEST);
        (TEST and TEST); (TEST or TEST); NUM in INT..INT; INT in {INT, INT..INT}; NUM not in [NUM, 1];
        NUM in 0..2 by 0.5; (x, y) == (INT, INT); w in {hi}; near(NUM, NUM, 0.1); (x != 0 and 1 / x < NUM)""",
    "CHANCE": "p; 1/2; 0.1; 1; 0; 1e-20; (1 - CHANCE); p * CHANCE; (1 / (1 + abs(NUM))); (1/3 if TEST else CHANCE)",
    "TARGET": """(x, y, w); STATE; (w = hi); (w = lo); (x = min(x + 1, K)); (x = max(x - 1, 0), y = -y);
        (x = INT mod K); (INT mod K, INT mod 3 - 1, lo if TEST else hi); (TARGET if TEST else TARGET)""",
    "STATE": "(0, 0, lo); (1, -1, hi); (K, 1, lo); (2, 0, hi); home",
    "SET": """STATE; edge; (x = 0); (_, 0, _); (0..1, y, lo); (x > 0, _, _); (w = hi); {TEST}; {SET, SET}; not STATE;
        not edge; {edge or TEST}""",
    "BRANCH": """TARGET: CHANCE / 2; TARGET: CHANCE / 2 when TEST; TARGET: CHANCE / 2 when edge;
        (x = k): CHANCE / 8 for k in 0..x; (y = k): CHANCE / 6 for k in [-1, 1] when TEST""",
    "RULES": """_ -> BRANCH, BRANCH, TARGET: rest; SET -> BRANCH, TARGET: rest ¶ else -> TARGET;
        SET when TEST -> BRANCH ¶ SET -> BRANCH ¶ _ -> TARGET: rest;
        absorbing SET ¶ (x, y, w) -> BRANCH, TARGET: rest / 2, TARGET: rest / 2""",
    "FROM": "STATE; STATE; SET; *; uniform; stationary; {(0, 0, lo): p, (1, 1, hi): 1 - p}",
    "GOAL": "SET; SET; SET; *",
    "STEPS": "0; 1; 3; 0..2; [4, 1]",
    "HOW": """ ; ; ; ; ; ; exact; sample n=20 seed=1; antithetic n=20 seed=1; with p = 1/4; with p in [0, 1];
        with K in 2..3""",
    "ASK": """prob FROM -> GOAL in STEPS; prob FROM -> GOAL; prob FROM -> SET within STEPS avoiding SET;
        prob -> GOAL first at STEPS; time FROM -> SET; time FROM -> SET given reached; absorb c from FROM;
        expect NUM from FROM in STEPS; expect cost during 0..3; expect NUM until SET; expect cost discount_rate=5%;
        visits GOAL from FROM longrun; stay SET; stationary c; stationary c from STATE group=INT top=2; classify c;
        mixing c; simulate c steps=4; frequency SET steps=4""",
    "FINDING": "x=0; y != 1; w=lo; x={1, 2}; w ~ [p, 1]; do y=0; z=no; z=yes; {TEST}; not {z == no and TEST}",
    "NODE": "x; y; w; z; z; *; z, x",
    "INFER": """posterior NODE; posterior NODE | FINDING, FINDING; prob z=yes | FINDING; prob FINDING, FINDING;
        explain NODE | FINDING; independent x, y | z; simulate main | FINDING n=3; prob {TEST} | FINDING;
        expect NUM | FINDING; expect NUM * (z == yes); information NODE | FINDING""",
}
CONSTANTS = "let p = 1/3; let K = 2; let v = [1, 1/2, 3]; let m = {0: 5, 2: 1/4}; let f(k) = 2 * k - 1\n"
STATES = "states (x in 0..K, y in -1..1, w in {lo, hi})"
NAMES = "start (0, 0, lo); label home = (1, 0, lo), edge = {x == K}; reward cost = NUM"
PARENTS = "node x { k: 1/3 for k in 0..2; states 0..2 }; node y { -1: p, 0: 1/4, 1: rest }; node w { lo: p, hi: rest }"
SCRIPTS = [
    f"chain c {{ {STATES}; {NAMES}; RULES }}\nASK HOW\nASK HOW",
    f"chain c {{ {STATES}; {NAMES}; RULES }}\n2 * (ASK HOW) + 1",
    f"{PARENTS}\nnode z | x, y, w {{ _ when TEST -> yes: CHANCE, no: rest; else -> no }}\nINFER HOW",
    # An expression in a query about nodes, and in a node's rules.
    f"""{PARENTS}\nnode z | x, y, w {{ _ when <TEST> -> yes; else -> no }}
    assert near((prob {{<TEST>}}), (prob z=yes))""",
    # An expression in all states at once, and in one.
    f"""chain c {{ {STATES}; _ -> (x, y, w); reward r = <NUM> }}
    let lo = "lo"; let hi = "hi"; let g(x, y, w) = <NUM>; let all = expect r from * in 0
    assert min([abs(all[(x, y, w)] - g(x, y, w)) <= 1e-12 * abs(g(x, y, w)) + 1e-40
                for x in 0..K for y in -1..1 for w in [lo, hi]])""",
    # The whole product, and only what is reachable.
    f"""chain c {{ {STATES}; {NAMES}; <RULES> }}; chain d {{ {STATES} reachable; start (0, 0, lo)
    label home = (1, 0, lo), edge = {{x == K}}; <RULES> }}
    assert abs((expect <NUM> in 3 on c) - (expect <NUM> in 3 on d)) <= 1e-9 * (expect abs(<NUM>) in 3 on c)""",
    # A set in all states at once, and in a rule for one.
    f"""chain c {{ {STATES}; label home = (1, 0, lo), edge = {{x == K}}, s = {{<SET>}}
    <STATE> -> (0, 0, hi) when s, (0, 1, hi) when not s; else -> (x, y, w) }}
    assert (prob <STATE> -> (0, 0, hi) in 1) == (prob <STATE> -> s in 0)""",
    f"chain c {{ {STATES}; {NAMES}; RULES }}\nassert near((prob -> <SET> within 3), (prob -> <SET> within 3 exact))",
]
SYMBOL = re.compile(rf"<({'|'.join(FORMS)})>|\b({'|'.join(FORMS)})\b")


def expanded(rng, text, depth):
    """The text with its symbols replaced. One in angle brackets is the same wherever it stands."""
    shared = {}

    def replacement(found):
        forms = [" ".join(form.split()) for form in FORMS[found[1] or found[2]].split(";")]
        form = rng.choice(forms if depth > 0 else forms[:5])
        words = expanded(rng, form, depth - 1).replace("¶", ";")
        return shared.setdefault(found[1], words) if found[1] else words

    return SYMBOL.sub(replacement, text)


def plausible(rng):
    return CONSTANTS + expanded(rng, rng.choice(SCRIPTS), rng.choice([2, 3, 4]))
