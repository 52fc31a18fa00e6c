"""The nodes that read and search documents."""

from engine.dify.outputs import extracts_a_list
from engine.dify.scope import Place, in_text
from engine.dify.values import tag
from engine.flow.document import RawJson

_AS_DIFY_PASSAGES = """\
# Give each passage the fields that it has in Dify
[{"content": one["text"], "title": one["source"], "metadata": {"document_name": one["source"]}} for one in input]"""


def knowledge_retrieval(place: Place) -> RawJson:
    """A search of one collection, which stands for all of the node's knowledge bases."""
    settings, options = place.settings, place.settings.section("multiple_retrieval_config")
    datasets = frozenset(map(str, settings.items("dataset_ids")))
    collection = place.conversion.collections.of(datasets, "knowledge")
    place.note(f"The file does not hold the documents. Add them with `wayline collection add {collection} FOLDER`.")
    left_out = {
        "its reranking": options.get("reranking_enable"),
        "its score threshold": options.get("score_threshold"),
        "its filter on metadata": settings.text("metadata_filtering_mode") not in ("", "disabled"),
    }
    if names := [name for name, is_set in left_out.items() if is_set]:
        place.note(f"The search goes without {' and '.join(names)}.")
    search = {
        "kind": "retrieve",
        "input": tag(in_text(place.value(settings.selector("query_variable_selector")))),
        "collection": collection,
        "top_k": min(max(options.number("top_k", 4), 1), 100),
    }
    if not place.is_read("result"):  # a prompt's context takes the passages as they are
        return search
    reshape = {"id": place.id("passages"), "kind": "code", "code": _AS_DIFY_PASSAGES}
    return {"kind": "pipeline", "steps": [{"id": place.id("search"), **search}, reshape]}


def document_extractor(place: Place) -> RawJson:
    files = place.value(place.settings.selector("variable_selector"))
    if extracts_a_list(place.conversion.app, place.node):
        return {"kind": "map", "over": tag(files.or_else("[]")), "steps": [{"id": place.id("file"), "kind": "extract"}]}
    return {"kind": "extract", "input": tag(files.expression)}
