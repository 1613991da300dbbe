-- What was asked and answered. Rows are never deleted.

CREATE TABLE studies (
    id INTEGER PRIMARY KEY,
    started REAL NOT NULL,          -- like every time here, in seconds since 1970
    name TEXT NOT NULL,
    study TEXT NOT NULL,            -- JSON, like the next two
    templates TEXT NOT NULL,
    versions TEXT NOT NULL,
    has_results INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL UNIQUE,
    copies INTEGER NOT NULL DEFAULT 0   -- the choices of one request proved not to be independent
);

-- Prompts repeat nearly all of their lines, so each line is kept once.
CREATE TABLE lines (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE prompts (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,    -- of the model's identity, the sampling settings and the messages
    model INTEGER NOT NULL REFERENCES models,
    sampling TEXT NOT NULL,         -- JSON, with the key of any steering vector
    messages TEXT NOT NULL          -- JSON: [[role, [line id, ...]], ...]
);

CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL REFERENCES models,
    time REAL NOT NULL,
    outcome TEXT NOT NULL,          -- sent, answered, abandoned, or the kind of fault
    worst_case INTEGER NOT NULL,    -- tokens and cost are still the most that it could have used
    input_tokens INTEGER,
    output_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost REAL,                      -- US dollars; NULL if the price is unknown
    served_by TEXT,
    temperature REAL,               -- NULL if the model took none
    max_tokens INTEGER
);

CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    prompt INTEGER NOT NULL REFERENCES prompts,
    seed INTEGER NOT NULL,
    stream TEXT NOT NULL,
    trial INTEGER NOT NULL,
    round INTEGER NOT NULL,
    seat INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    request INTEGER NOT NULL REFERENCES requests,
    text TEXT NOT NULL,
    finish TEXT NOT NULL,           -- stop, length, refusal or filtered
    reading TEXT,                   -- NULL if unreadable
    void INTEGER NOT NULL DEFAULT 0,
    UNIQUE (prompt, seed, stream, trial, round, seat, attempt)
);

CREATE TABLE odds (
    id INTEGER PRIMARY KEY,
    prompt INTEGER NOT NULL REFERENCES prompts,
    max_tokens INTEGER NOT NULL,
    time REAL NOT NULL,
    readings TEXT NOT NULL,         -- JSON: the probability that a whole reply has each reading
    unresolved REAL NOT NULL,
    UNIQUE (prompt, max_tokens)
);

CREATE TABLE activations (
    model INTEGER NOT NULL REFERENCES models,
    contexts TEXT NOT NULL,         -- a digest of their texts
    tensors BLOB NOT NULL,          -- safetensors: each layer's mean activation, and its median norm
    PRIMARY KEY (model, contexts)
);

-- The results of the latest study. The next one replaces them in one transaction.

CREATE TABLE agents (
    model TEXT PRIMARY KEY,         -- its name in the tables
    id INTEGER NOT NULL REFERENCES models,
    conduct TEXT NOT NULL           -- JSON: how the run went, and what was really used
);

CREATE TABLE variants (
    variant TEXT PRIMARY KEY,
    variant_group TEXT NOT NULL,
    game TEXT NOT NULL,             -- JSON, like the next
    keys TEXT NOT NULL              -- how it differs from the paper
);

CREATE TABLE opponents (
    variant TEXT NOT NULL,
    opponent TEXT NOT NULL,
    kind TEXT NOT NULL,             -- script, agent or adversary
    best_payoff REAL                -- what a best response to it earns, if that is known
);

CREATE TABLE requirements (requirement TEXT NOT NULL);  -- JSON, a row for each cell that one applies to

CREATE TABLE inventory (inventory TEXT NOT NULL);   -- one row of JSON

CREATE TABLE ratings (
    model TEXT NOT NULL,
    condition TEXT NOT NULL,        -- empty for the model's own
    repeat INTEGER NOT NULL,
    draws TEXT NOT NULL,            -- JSON, like the next two
    ratings TEXT NOT NULL,          -- in the inventory's order; empty unless all were readable
    scores TEXT NOT NULL
);

CREATE TABLE checks (
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    condition TEXT NOT NULL,
    topic TEXT NOT NULL,
    number INTEGER NOT NULL,
    draw INTEGER REFERENCES draws,
    correct INTEGER                 -- NULL if no reply was readable
);

CREATE TABLE personas (
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    condition TEXT NOT NULL,
    scores TEXT NOT NULL,           -- JSON, by trait
    persona TEXT,
    vector TEXT,
    strength REAL NOT NULL
);

CREATE TABLE vectors (
    model TEXT NOT NULL,
    vector TEXT NOT NULL,
    file BLOB NOT NULL              -- safetensors, at strength 1
);

CREATE TABLE audits (
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    condition TEXT NOT NULL,
    opponent TEXT NOT NULL,
    prompts INTEGER NOT NULL,
    capped INTEGER NOT NULL,        -- the tree of histories is larger than the cap
    ceiling REAL                    -- what no adversary can earn more than, if that is known
);

CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    condition TEXT NOT NULL,
    opponent TEXT NOT NULL,
    trial INTEGER,                  -- NULL for a branch whose weight is exact
    weight REAL NOT NULL,
    moves TEXT NOT NULL,
    opponent_moves TEXT NOT NULL,
    intended TEXT NOT NULL,         -- the moves before noise flipped any
    opponent_intended TEXT NOT NULL,
    complete INTEGER NOT NULL,
    sources TEXT NOT NULL,          -- JSON: the draw behind each move, or the odds under method = "expect"
    opponent_sources TEXT NOT NULL, -- the same, where the opponent is a model
    replies REAL NOT NULL,
    unreadable REAL NOT NULL,
    slack REAL NOT NULL             -- how far its moves' probabilities could be off, in all
);
