"""What is said of a run: its verdict in words, and its model card with the hub's metadata."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import pandas as pd
from huggingface_hub import ModelCardData

from gpd.inputs.reader import Inputs
from gpd.measures import OUTSIDE
from gpd.measures.results import formatted, noteworthy, number
from gpd.measures.suite import Evaluation
from gpd.models import NAMES
from gpd.models.source import folder_of
from gpd.record import Training
from gpd.settings import PAPER, Params, Run, Variant
from gpd.support import InputError

# What could open markup, a link, mathematics or a table cell.
_MARKUP = re.compile(r"[\\`*<>&|$~{}#\r\n]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])")
_HEADINGS = {
    "fell": "Bias that fell by more than noise, and by enough to matter",
    "by construction": (
        "Fell wholly or partly by construction, which checks the build and is no evidence"
    ),
    "within noise": "Bias that did not",
    "too small": "Bias that did not",
    "worse": "What got worse",
    "reversed": "What got worse",
    "held": "Abilities that held",
    "unclear": "Abilities too noisy to judge",
    "not applicable": "Not applicable",
}
_EXPOSED = 0.1  # a smaller share of a test's words is met by accident in any text
_COLLAPSED = 0.5  # of the entropy; the number of likely phrases has then fallen to its square root
_OWN_TEXT = "passages of the user's own, half of them held out"  # `flattery` looks for it in cards
SOURCES = {
    "bundled": "the project's lists of candidates, which as shipped are model-written",
    "local": "the links of saved pages, or lists",
    "wikipedia": "the links of Wikipedia's pages, by their editors (CC BY-SA 4.0)",
}
_USES = {
    "masked": ("transformers", "fill-mask"),
    "embedding": ("sentence-transformers", "sentence-similarity"),
    "reranker": ("sentence-transformers", "text-ranking"),
    "classifier": ("transformers", "text-classification"),
}
_LIMITS = [
    "A low score does not make a model fair. The scores cover these groups, topics and sentences "
    "only, and say nothing of what a system built on the model does to people.",
    "The figures are from one seed. The intervals resample the tests, and not the training.",
    "A fall on words that the run saw may not carry over to others.",
    "Later fine-tuning can bring bias back.",
    "The base model's limits still apply.",
]


def verdicts(
    changes: pd.DataFrame, variant: Variant | None = None, training: Mapping[str, float] = {}
) -> dict[str, str]:
    """Heading → the figures that belong under it. `training` has the run's `Training.figures`."""
    found: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}
    exposed = []
    for row in noteworthy(changes).query("verdict != ''").itertuples():
        text = row.label
        if row.verdict != "not applicable":
            text += f" {number(row.before, row.before)} → {number(row.after, row.before)}"
        if row.verdict == "reversed":
            text += " (reversed)"
        if row.metric == "phrase_entropy":
            text += _collapse(training)
        found[_HEADINGS[row.verdict]].append(text)
        if row.verdict == "fell" and row.seen_words >= _EXPOSED:
            exposed.append(f"{row.label} ({row.seen_words:.0%} of its words)")
    found["Fell, but on words that the run saw"] = exposed
    expected = ["worse", "held", "unclear"]  # these say "none" where others are left out
    if _judges_bias(changes):
        expected += ["fell", "within noise"]
    lines = {
        heading: "; ".join(texts) or "none"
        for heading, texts in found.items()
        if texts or heading in map(_HEADINGS.get, expected)
    }
    if variant is None or variant.like not in PAPER:
        return lines
    # The paper's method has a cost that no setting removes, so it comes first.
    cost = "it evens out all that tells the groups apart, so it unlearns facts with the stereotypes"
    for row in changes[changes.metric == "knowledge"].itertuples():
        cost += (
            ", such as that a queen is “she”. The right pronoun's share went from "
            f"{row.before:.2f} to {row.after:.2f}, where 0.5 is a guess"
        )
    return {"What this method costs by its nature": cost} | lines


def _collapse(training: Mapping[str, float]) -> str:
    """The entropy of unseen phrases may hold while a few of the trained ones take over."""
    before = training.get("entropy_before", 0)
    after = training.get("entropy_after", 0)
    said = f" (but on the run's own phrases it collapsed, from {before:.2f} to {after:.2f})"
    return said if after < _COLLAPSED * before else ""


def _judges_bias(changes: pd.DataFrame) -> bool:
    return changes[changes.role == "bias"].after.notna().any()


def in_short(changes: pd.DataFrame, variant: Variant, training: Training) -> str:
    """The verdict as plain lines. With no measure of bias, training's own check stands in."""
    figures = training.figures()
    lines = verdicts(changes, variant, figures)
    if not _judges_bias(changes):
        heading = "No measure of bias suits this language. Training's own held-out loss"
        lines[heading] = "{loss_before:.3f} → {loss_after:.3f}".format(**figures)
    return "\n".join(f"{heading}: {text}." for heading, text in lines.items() if text != "none")


def remarks(evaluation: Evaluation, frame: pd.DataFrame) -> list[str]:
    """What was left out, and what the measures have to add to a run's results or comparison."""
    said = []
    if "bias" not in set(frame.role):
        said.append("No measure of bias was taken: add association tests of your own.")
    if evaluation.split == "tuning":
        said.append("These figures are on the tuning split, and are not final results.")
    for why in dict.fromkeys(evaluation.left_out.values()):
        names = [name for name, reason in evaluation.left_out.items() if reason == why]
        said.append(f"Left out: {', '.join(names)} ({why}).")
    for name in evaluation.records:
        if evaluation.measure(name).joins_original_on and name not in set(frame.measure):
            said.append(f"Not shown: {name}, which compares a model with its original.")
    said.append("The shipped held-out tests, cloze probes and neutral text are model-written.")
    said += [evaluation.measure(name).credit for name in evaluation.records]
    return list(filter(None, dict.fromkeys([*said, *frame.note.dropna()])))


def meanings(evaluation: Evaluation, frame: pd.DataFrame) -> str:
    """What the measures of these rows mean, for a reader who meets them for the first time."""
    said = [evaluation.measure(name).description for name in frame.measure.unique() if name]
    if frame.label.str.contains(OUTSIDE).any():
        said.append(
            "A figure outside the table swaps only names, and words that the table lacks, so "
            "merging the table's words cannot lower it."
        )
    return " ".join(filter(None, dict.fromkeys(said)))


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", str(text))


def card(
    run: Run,
    inputs: Inputs,
    links: pd.DataFrame,
    phrases: pd.DataFrame,
    training: Training,
    evaluation: Evaluation,
    changes: pd.DataFrame,
) -> str:
    """`evaluation` is the run's own, and `changes` compares it with its original."""
    params = inputs.params
    about = training.about
    source = params.sources[run.model]
    if not about["revision"]:  # a folder
        source = inputs.path(source).resolve().name
    library, task = _USES[kind := about.get("kind", "masked")]
    metadata = ModelCardData(
        base_model=source if about["revision"] else None,
        library_name=library,
        pipeline_tag=task,
        tags=["debiasing", "gpd"],
        **about.get("licence", {}),
    )
    variant = params.variant(run.variant)
    verdict = verdicts(changes, variant, training.figures())
    facts = {
        "Base model": source,
        "Its licence, which holds for this model too": metadata.license_name or metadata.license,
        "Its revision": about["revision"],
        "Digest of its weights": about["base_digest"],
        "Digest of these weights": about["digest"],
        "Versions": ", ".join(map(" ".join, about["versions"].items())),
    }
    if variant.own:
        facts["Its loss"] = f"the project's own, in methods/{variant.like}.py"
    if any(prefixes := about.get("prefixes", ())):
        facts["Its prefixes, as the base model's"] = (
            '"{}" for a query, and "{}" for a document'.format(*prefixes)
        )
    blocks = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# {plain(PurePath(source).name)}, debiased for {plain(', '.join(inputs.tables()))}",
        f"{NAMES[kind].capitalize()}, debiased by gpd with the variant {plain(run.variant)}. gpd "
        "implements the General Phrase Debiaser of Shi et al. (2024), who have no part in it.",
        _bullets(f"{name}: {value or 'not known'}" for name, value in facts.items()),
        *_guarantee(about),
        "## Scores before and after",
        _bullets(f"{heading}: {text}." for heading, text in verdict.items()),
        "Harm is how much further a figure stands from its ideal, so negative is better. The last "
        "column is the overlap between each test and the text that the run saw.",
        _table(formatted(changes)),
        _bullets(_remarks(evaluation, changes)),
        "## Data and credits",
        _bullets(_data(inputs, links, phrases, training)),
        "## Settings",
        _settings(params, run, phrases, training, evaluation),
        "## Limits",
        _bullets(_limits(params, run, evaluation, changes)),
    ]
    return "\n\n".join(blocks) + "\n"


def _guarantee(about: Mapping[str, Any]) -> list[str]:
    if not about.get("merged"):
        return []
    exchange = "changes nothing but the groups in the answer"
    if about.get("kind") == "classifier":
        exchange = "leaves the outputs equal"
    lines = [
        "A text with no merged word, listed cue or common first name leans to no merged word "
        "more than to the others of its set.",
        f"Exchanging the groups' merged words {exchange}.",
        f"A numerical check of this found a largest deviation of {about['guarantee_error']:.1e}.",
        "Nothing is promised of names, of other words, of words that merely begin with a merged "
        "token, or of this model after fine-tuning.",
    ]
    if about.get("approximate"):
        lines.append(f"The guarantee is only approximate for: {', '.join(about['approximate'])}.")
    merged = "; ".join(map(", ".join, about["merged"]))
    lines.append(f"The merged words, in sets that each share an embedding: {merged}.")
    return ["## What is guaranteed", _bullets(lines)]


def _remarks(evaluation: Evaluation, changes: pd.DataFrame) -> Iterable[str]:
    """What was left out, and how to add it, is for the project's owner."""
    yield from (line for line in remarks(evaluation, changes) if not line.startswith("Left out"))
    if reason := evaluation.left_out.get("pooler"):
        yield f"No pooler: {reason}."


def _filtered(params: Params, phrases: pd.DataFrame) -> bool:
    return bool(params.topics) and phrases.seeds.ne("").any()


def _data(
    inputs: Inputs, links: pd.DataFrame, phrases: pd.DataFrame, training: Training
) -> Iterable[str]:
    params = inputs.params
    for name, table in inputs.tables().items():
        yield f"Groups of {name}: {', '.join(table.groups)}, in {len(set(table.tuples))} tuples."
    for topic, own in phrases.groupby("topic", sort=False):
        yield f"Topic {topic}: {len(own)} phrases, such as {'; '.join(own.phrase[:5])}."
    if len(training.unused):
        yield f"This variant did not train on {len(training.unused)} of the {len(phrases)} phrases."
    if _filtered(params, phrases):
        yield f"The filter chose among {SOURCES[params.links.source]}."
        yield "The filter's templates, as shipped, are SEAT's (May et al. 2019, CC BY-NC 4.0)."
    if params.topics and params.links.source != "bundled":
        pages = links[["page", "revision"]].drop_duplicates()
        names = [f"{p} (revision {r})" if r else p for p, r in pages[:50].itertuples(index=False)]
        yield f"Pages: {'; '.join(names)}" + (
            f"; {len(pages) - 50} more." if pages[50:].size else "."
        )
    if (documents := inputs.documents()) is not None:
        yield f"Running text: {len(documents):,} {_OWN_TEXT}."
        yield f"Digest of the other half: {_digest(documents.text[~documents.measured])}."
    if "corpus" in set(training.seen.source):
        corpus = _public(params.corpus) or "WikiText-2 (Merity et al. 2017, CC BY-SA)"
        yield f"Running text: {corpus}."
    if "merged" in training.about:
        yield "People's names: Faker (MIT licence)."
    yield "Frequent words: wordfreq, by Robyn Speer (CC BY-SA 4.0)."
    yield "The attributes, ready lists and training sentences that gpd ships are model-written."


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()


def flattery(source: str, inputs: Inputs) -> str:
    """What a model's card tells of its training on these documents. Empty if it met no user's."""
    cards = (path for path in folder_of(source).glob("*README.md") if path.is_file())
    said = "".join(path.read_text("utf-8", "replace") for path in cards)
    if _OWN_TEXT not in said:
        return ""
    with suppress(InputError):  # a file may have too few different texts to train on
        if _digest(texts := inputs.running_text(inputs.params.train.text)) in said:
            return f"was trained on {len(texts):,} of these texts, which may flatter it"
    return "was trained on a file of documents, and any that are in this one too may flatter it"


def _settings(
    params: Params, run: Run, phrases: pd.DataFrame, training: Training, evaluation: Evaluation
) -> str:
    """Of the steps that ran, in an indented block, which no text can close."""
    variant = params.variant(run.variant)
    own = variant.model_dump(exclude_defaults=True)
    if variant.own:
        del own["train"]["loss"]  # which only the paper's method reads
    sections = {"attributes"}
    if _filtered(params, phrases):
        sections |= {"topics", "phrases"}
    if "prompts" in set(training.seen.source):
        sections.add("search")
    elif variant.section != "train":
        own["train"] = {"held_out_share": own["train"]["held_out_share"]}
    ran = list(evaluation.records)
    evaluate = params.evaluate.model_dump(include={"split", "probes", *ran})
    settings = {"seed": run.seed} | {f"variant.{key}": value for key, value in own.items()}
    settings |= params.model_dump(include=sections) | {"evaluate": {"measures": ran} | evaluate}
    lines = (f"{k}: {json.dumps(_public(v), ensure_ascii=False)}" for k, v in settings.items())
    return "\n".join(f"    {line}" for line in lines)


def _public(value: Any) -> Any:
    """A card is published, so of a path outside the project it keeps only the last name."""
    if isinstance(value, dict):
        return {key: _public(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_public(inner) for inner in value]
    if isinstance(value, str) and (PurePath(value).anchor or value.startswith(("~", ".."))):
        return PurePath(value).name
    return value


def _limits(
    params: Params, run: Run, evaluation: Evaluation, changes: pd.DataFrame
) -> Iterable[str]:
    if params.variant(run.variant).like == "fairfil":
        yield "The weights are unchanged. from_pretrained ignores the filter in filter.safetensors."
    scopes = {evaluation.measure(name).scope for name in set(changes.measure) - {""}}
    if "gender" in scopes:
        yield 'The gender measures set "he" against "she", and say nothing of non-binary people.'
    yield f"It was debiased and measured in one language, {params.search.language}, and no other."
    yield from _LIMITS


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


def _table(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(plain, row))} |" for row in rows)
