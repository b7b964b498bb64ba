"""Read a whole file through `open_file`, as plain lists."""

from types import SimpleNamespace

from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions


def gathered(table, values, labels=()):
    found = SimpleNamespace(
        table=table,
        values={name: [] for name in values},
        labels={name: [] for name in labels},
        numbers=[],
        messages=[],
    )
    for batch in table.batches(values, labels):
        for name in values:
            found.values[name] += [v if v == v else None for v in batch.values[name]]
        for name in labels:
            found.labels[name] += batch.labels[name].to_list()
        first, height = batch.numbers, len(batch)
        found.numbers += range(first, first + height) if isinstance(first, int) else first.tolist()
        found.messages += [f"{finding.code}: {finding.message}" for finding in batch.findings]
    return found


def read_path(path, values=("y",), labels=(), **options):
    return gathered(open_file(path, [*values, *labels], ReadOptions(**options)), values, labels)
