"""The recorded tables. Each is a list of settings and a function that turns one of them into a row."""

_TABLES = {
    "linear": "linear",
    "table3": "table3 table3-float32 table3-penalty",
    "literal": "literal",
    "strong": "strong strong-search strong-ablation",
    "tang": "tang tang-search",
    "losses": "losses losses-search losses-end-to-end",
    "one_shot": "one-shot one-shot-ablation",
    "koch_search": "koch-search",
    "koch_ablation": "koch-ablation",
    "features": "features",
    "filter_attention": "attention attention-search",
    "attention_penalty": "attention-penalty",
    "batch_norm_drop": "batch-norm-drop",
    "pruning": "pruning",
}
# The name of each table, and the module whose `PLANS` holds it.
EXPERIMENTS = {table: module for module, tables in _TABLES.items() for table in tables.split()}
