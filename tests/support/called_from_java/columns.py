"""Tells Java what a table looks like from Python."""


def describe(table, expression):
    batch, *rest = table if hasattr(table, "read_next_batch") else [table]
    batch.validate(full=True)
    names = {"x": batch["x"], "field": batch.field("x"), "later": [each["x"] for each in rest]}
    return repr(eval(expression, names))
