"""The target `diagnose`: jobs that examine the recordings, jobs that apply a model, and one that gathers them all."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bearingflow.components import ComponentSpec
from bearingflow.engine.file_cache import FileCache, hash_json
from bearingflow.engine.files import read_json
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.engine.in_process import get_output_path
from bearingflow.engine.jobs import Inputs, Job, Plan, PublishedOutput, Target
from bearingflow.errors import NotConfiguredError
from bearingflow.models.manifest import (
    MANIFEST_FILE,
    WEIGHTS_FILE,
    list_applied_components,
    list_plugins,
    read_manifest,
)
from bearingflow.monitoring.planned_rows import (
    MEASUREMENT_FIELDS,
    RECEIPT_FILE,
    STATUS_RECORD_PATH,
    STORE_PATH,
    PlannedRow,
    encode_rows,
    restore_source,
    serialise_cells,
    serialise_source,
)
from bearingflow.plan.batches import BatchLoad, split_into_batches
from bearingflow.plan.experiments import get_grid
from bearingflow.plan.train import plan_bundle, plan_train_outputs
from bearingflow.recordings.source import Source
from bearingflow.recordings.suffixes import get_reader_module
from bearingflow.windows.channel_groups import get_channel_names, group_channels

if TYPE_CHECKING:
    from bearingflow.sheets.parsing import InvalidRow

OUTPUT_PATHS = (
    *(f"diagnose/{name}.csv" for name in ("verdicts", "details", "status", "history", "work_list")),
    "report/diagnose.html",
)
MAX_CACHED_ROWS = 1000
"""The newest rows, whose stage files with plot curves are always planned. Others need none once they are stored."""


class _BatchMember(NamedTuple):
    """One recording of a batch."""

    source: Source
    digest: str
    channels: Mapping[str, _BatchMember]
    """For a model of stacked channels, all rows of the recording by name."""


class _BatchStage(NamedTuple):
    """A rule that processes batches of recordings, and what all its jobs depend on."""

    rule: str
    uses: Sequence[tuple[str, ComponentSpec]] = ()
    files: Sequence[Path] = ()
    inputs: Inputs | None = None
    plugins: Sequence[str] = ()
    stacks_channels: bool = False


_EXAMINATION_STAGE = _BatchStage("examine_recording")


def build_targets(plan: Plan) -> dict[str, Target]:
    """Return the target `diagnose` by name."""
    description = "A verdict on each recording in `recordings`, each bearing's status, and their page."
    return {"diagnose": Target(description, partial(plan_diagnosis, plan))}


@pause_garbage_collection()
def plan_diagnosis(plan: Plan, trusted_plugins: Sequence[str] = ()) -> list[PublishedOutput]:
    """Add the target's jobs to `plan`, and return its published outputs.

    The model may run the files in `trusted_plugins`, as well as those that the config's methods name.
    """
    from bearingflow.sheets.events import EVENTS_FILE, read_events
    from bearingflow.sheets.parsing import iter_rows

    if not plan.config.recordings:
        raise NotConfiguredError("`diagnose` needs a sample sheet: pass --config recordings=PATH.")
    sheet = Path(plan.config.recordings).expanduser()
    sheet_rows = iter_rows(sheet, geometries=plan.config.geometries)
    events, notices = read_events(sheet.parent / EVENTS_FILE)
    plan.tables |= {sheet, sheet.parent / EVENTS_FILE}
    model_stage, model_outputs = _plan_model(plan, trusted_plugins)
    rows, paths = serialise_rows(plan, sheet_rows, model_stage)
    channels = _stack_rows(rows, paths) if model_stage and model_stage.stacks_channels else {}
    # Absolute paths are left out, so that a directory of recordings can move.
    encoded_rows = encode_rows(rows)
    request = hash_json([encoded_rows, events, notices])
    cached_indices = _select_newest_rows(rows)

    def plan_summary(revision: str, unstored_ids: Collection[str]) -> Job:
        def plan_stage(stage: _BatchStage | None, get_id: Callable[[PlannedRow], str]) -> list[Job]:
            if not stage:
                return []
            members = {
                name: _restore_member(row, paths[index], channels.get(name, {}))
                for index, row in enumerate(rows)
                if (name := get_id(row)) and (index in cached_indices or name in unstored_ids)
            }
            return _plan_batches(plan, stage, members)

        return plan.add_job(
            "gather_verdicts",
            _get_label(request),
            {"request": request, "revision": revision},
            inputs={
                "examinations": plan_stage(_EXAMINATION_STAGE, attrgetter("examination_id")),
                "predictions": plan_stage(model_stage, attrgetter("prediction_id")),
            },
            unhashed={
                "rows": encoded_rows,
                "events": json.dumps(events),
                "notices": notices,
                "sheet": str(sheet.resolve()),
                "unstored": " ".join(sorted(unstored_ids)),
            },
        )

    result_ids = {name for row in rows for name in (row.examination_id, row.prediction_id) if name}
    job = _plan_store_update(plan, request, result_ids, plan_summary)
    return [*model_outputs, *(PublishedOutput(path, job, Path(path).name) for path in OUTPUT_PATHS)]


def _plan_store_update(
    plan: Plan, request: str, result_ids: set[str], plan_summary: Callable[[str, Collection[str]], Job]
) -> Job:
    """Return the job that merges the rows and events with the digest `request` into the measurement store.

    The job changes the store, so the store's digest cannot simply be part of its fingerprint. It leaves a receipt
    with the state that it produced instead, and is planned under the same name for as long as that state lasts.
    `plan_summary` takes a revision, which makes the name unique, and those of `result_ids` that must be computed.
    """
    results_directory = plan.dependencies.results_directory
    if plan.force_id:
        return plan_summary(plan.force_id, result_ids)
    state_files = [results_directory / path for path in (STORE_PATH, STATUS_RECORD_PATH)]
    receipt_files = results_directory.glob(f"verdicts/{_get_label(request)}-*/{RECEIPT_FILE}")
    for receipt in map(read_json, sorted(receipt_files, key=os.path.getmtime, reverse=True)):
        if receipt.get("state") == [*map(plan.file_cache.compute_digest, state_files)]:
            return plan_summary(receipt["revision"], set(receipt["unstored"]))
    if os.path.lexists(results_directory / STORE_PATH):
        from bearingflow.monitoring.store import read_distinct_values  # imports NumPy

        stored_ids = read_distinct_values(results_directory / STORE_PATH, ["examination_id", "prediction_id"])
        result_ids = result_ids.difference(*zip(*stored_ids, strict=True))
    # It must differ whenever the state does. A digest would take a second for a large store.
    revision = hash_json(
        [(status.st_size, status.st_mtime_ns) for file in state_files if file.exists() and (status := file.stat())]
    )
    # An existing output without a valid receipt, as after the store was restored from a backup, must not count.
    while get_output_path(job := plan_summary(revision, result_ids), results_directory).exists():
        revision = hash_json(revision)
    return job


def _get_label(request: str) -> str:
    return f"verdicts_{request[:16]}"


def serialise_rows(
    plan: Plan, sheet_rows: Iterable[Source | InvalidRow], model_stage: _BatchStage | None = None
) -> tuple[list[PlannedRow], list[str]]:
    """Return `sheet_rows`, and the absolute path of each one's file, or "" if it has none.

    A row with a file has that file's digest, and the IDs of its examination and of its `model_stage` result.
    """
    stages = [_EXAMINATION_STAGE, *filter(None, [model_stage])]
    # Every job loads the plan's file cache, so a long sheet's digests are kept apart from it.
    digests = FileCache(plan.file_cache.path.with_name("recordings.json"))

    @cache
    def get_shared_fingerprints(reader: str) -> list[str]:
        """Return the names of empty batches, which fingerprint every dependency except the recordings."""
        return [_plan_batch(plan, stage, reader, "all", {}).name for stage in stages]

    def serialise_row(source: Source | InvalidRow) -> PlannedRow:
        if not isinstance(source, Source):
            return serialise_source(source.source)._replace(error=source.message, is_file_missing=source.is_well_formed)
        cells, file_name = serialise_cells(source), source.path.rpartition("/")[2]
        digest, (_, channel, *_, settings, geometry) = digests.compute_digest(source.path), cells
        inputs = "\0".join([file_name, digest, channel, settings, geometry]).encode(errors="replace")
        fingerprints = get_shared_fingerprints(get_reader_module(file_name))
        ids = [sha256(name.encode() + inputs).hexdigest()[:24] for name in fingerprints]
        return PlannedRow._make((*cells, digest, ids[0], ids[1] if ids[1:] else "", source.origin, "", False))

    rows, paths = [], []
    for source in sheet_rows:
        rows.append(serialise_row(source))
        paths.append(source.path if isinstance(source, Source) else "")
    digests.save()
    return rows, paths


def _restore_member(row: PlannedRow, path: str, channels: Mapping[str, _BatchMember]) -> _BatchMember:
    return _BatchMember(restore_source(row, row.origin).replace_fields(path=path), row.file_digest, channels)


def _stack_rows(rows: list[PlannedRow], paths: Sequence[str]) -> dict[str, dict[str, _BatchMember]]:
    """Give the `rows` of each recording one `prediction_id`, which covers them all. Return its channels by that ID."""
    members = {index: _restore_member(rows[index], path, {}) for index, path in enumerate(paths) if path}
    sources = {index: member.source for index, member in members.items()}
    indices, channels = list(sources), {}
    for positions in group_channels(list(sources.values())):
        group = [indices[position] for position in positions]
        by_name = dict(zip(get_channel_names([sources[index] for index in group]), group, strict=True))
        prediction_id = hash_json({name: rows[by_name[name]].prediction_id for name in sorted(by_name)})[:24]
        channels[prediction_id] = {name: members[index] for name, index in by_name.items()}
        for index in group:
            rows[index] = rows[index]._replace(prediction_id=prediction_id)
    return channels


def _select_newest_rows(rows: Sequence[PlannedRow]) -> set[int]:
    """Return the indices of MAX_CACHED_ROWS of the `rows` with a file, taking each bearing's newest in turn."""
    counts: Counter[tuple[str, str]] = Counter()
    ranks = {}
    for index, row in sorted(enumerate(rows), key=lambda item: item[1].time, reverse=True):
        if row.examination_id:
            ranks[index] = counts[row.machine, row.bearing_id]
            counts[row.machine, row.bearing_id] += 1
    return set(sorted(ranks, key=ranks.__getitem__)[:MAX_CACHED_ROWS])


def _plan_model(plan: Plan, trusted_plugins: Sequence[str]) -> tuple[_BatchStage | None, list[PublishedOutput]]:
    """Return the stage that applies the model, and the published outputs of `train` if this run trains it."""
    if plan.config.model:
        directory = Path(plan.config.model).expanduser().absolute()
        config_plugins = list_plugins(method.to_dict() for method in plan.config.methods.values())
        manifest = read_manifest(directory, [*trusted_plugins, *config_plugins])
        method, is_stacked = manifest["method"], bool(manifest["preprocessing"].get("channels"))
        files = [directory / MANIFEST_FILE, directory / WEIGHTS_FILE]
        uses, plugins = list_applied_components(method), list_plugins([method])
        return _BatchStage("apply_model", uses, files, plugins=plugins, stacks_channels=is_stacked), []
    if plan.config.samples:
        job, uses = plan_bundle(plan)
        plugins = list_plugins([job.params["method"]])
        is_stacked = get_grid(plan, "train").runs[0].experiment.windows.channels == "stacked"
        stage = _BatchStage("apply_model", uses, inputs={"trained": job}, plugins=plugins, stacks_channels=is_stacked)
        return stage, plan_train_outputs(plan)
    return None, []


def _plan_batches(plan: Plan, stage: _BatchStage, members: Mapping[str, _BatchMember]) -> list[Job]:
    """Return the jobs of `stage` that compute `members`, each as a file that is named by its key."""
    # By reader, file and result. A file's rows share a batch, so that it is parsed once.
    groups: dict[str, dict[str, dict[str, _BatchMember]]] = defaultdict(lambda: defaultdict(dict))
    loads: dict[str, BatchLoad] = {}
    for name, member in members.items():
        file = Path(member.source.path)
        content = hash_json([file.name, member.digest])
        (group := groups[get_reader_module(file)][content])[name] = member
        loads[content] = BatchLoad(len(group), _get_size(file))
    return [
        _plan_batch(
            plan, stage, reader, label, dict(item for content in batch for item in sorted(files[content].items()))
        )
        for reader, files in groups.items()
        for label, batch in split_into_batches({key: loads[key] for key in files}, f"{reader.rpartition('.')[2]}_")
    ]


def _plan_batch(
    plan: Plan,
    stage: _BatchStage,
    reader: str,
    label: str,
    members: dict[str, _BatchMember],
    incomplete: Job | None = None,
) -> Job:
    def select_fields(member: _BatchMember) -> dict[str, Any]:
        fields = {column: value for column, value in member.source.to_json().items() if column in MEASUREMENT_FIELDS}
        channels = {name: select_fields(channel) for name, channel in member.channels.items()}
        return fields | {"name": Path(member.source.path).name} | ({"channels": channels} if channels else {})

    def list_files(member: _BatchMember) -> list[Any]:
        channel_files = {name: [channel.source.path, channel.digest] for name, channel in member.channels.items()}
        return [member.source.path, member.digest, channel_files]

    # The recordings are not among `files`, whose change stops a job. Their digests are in the results' names.
    job = plan.add_job(
        stage.rule,
        label,
        {"label": label, "recordings": {name: select_fields(member) for name, member in members.items()}},
        modules=[reader],
        inputs={**(stage.inputs or {}), **({"incomplete": incomplete} if incomplete else {})},
        component_specs=stage.uses,
        files=stage.files,
        unhashed={
            "paths": {name: list_files(member) for name, member in members.items()},
            "memo": str(plan.file_cache.path),
            "model": str(stage.files[0].parent) if stage.files else None,
            "plugins": list(stage.plugins),
        },
    )
    # A file that was briefly missing or changed left no result. A follow-up job with a new name computes it.
    directory = get_output_path(job, plan.dependencies.results_directory)
    is_incomplete = directory.is_dir() and members.keys() - {file.name for file in directory.iterdir()}
    return _plan_batch(plan, stage, reader, label, members, job) if is_incomplete else job


def _get_size(file: Path) -> int:
    """Return the size in bytes; 0 for a file that has vanished since the sheet was read."""
    try:
        return file.stat().st_size
    except OSError:
        return 0
