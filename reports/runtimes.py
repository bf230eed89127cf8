"""What a model card says of how to use an exported folder, and of the runtimes that serve it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_PATH = "path/to/this/folder"
_STOCK = """\
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("path/to/this/folder")"""
_ANY_TEXT = """
vectors = model.encode(["A man plays a guitar."])"""
_SIDES = """
queries = model.encode_query(["Who plays?"])
index = model.encode_document(["A man plays."])"""
_ONNX = """\
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("path/to/this/folder/tokenizer.json")
session = InferenceSession("path/to/this/folder/model.onnx")
batch = tokenizer.encode_batch(["A man plays a guitar."])
inputs = {"input_ids": [e.ids for e in batch], "attention_mask": [e.attention_mask for e in batch]}
[vectors] = session.run(["sentence_embedding"], inputs)"""
_PROBABILITIES = """

with open("path/to/this/folder/labels.json") as file:
    names = json.load(file)
[probabilities] = session.run(["probabilities"], inputs)
"""
_DECIDING = {
    "label": "labels = [names[row.argmax()] for row in probabilities]",
    "labels": """\
labels = []
for row in probabilities:
    taken = (-row).argsort()[: max(1, (row > 0.5).sum())]
    has_none = names[taken[0]] is None  # the class of the texts without a label
    labels.append([] if has_none else [names[at] for at in taken if names[at] is not None])""",
}
_LANGCHAIN_SIDES = """
    query_encode_kwargs={"prompt_name": "query", "task": "query"},
    encode_kwargs={"prompt_name": "document", "task": "document"},"""
_FASTEMBED_IMPORTS = """\
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType"""
_FASTEMBED = """
TextEmbedding.add_custom_model(
    "{role}", PoolingType.DISABLED, False, ModelSource(hf="unused"), {dimensions}, {graph}
)
{role}_embedder = TextEmbedding("{role}", specific_model_path="{path}")"""


@dataclass(frozen=True)
class Folder:
    """What an export holds, as far as that decides how it is used."""

    recipe: dict[str, Any]
    format: str
    precision: str
    sides: Sequence[str]
    """These are the roles that have a template of their own."""
    needs_role: bool
    """This is true if it embeds only queries and documents, and the default role is the query."""
    dimensions: int
    names: Collection[str]
    """These are the names of the files and folders at its top."""
    prompts: Mapping[str, str]
    """These are the prefixes that sentence-transformers adds, and not the tokenizer, by role."""
    gives: str | None
    """If it ends in a classifier, this is "label" or "labels": what that gives for a text."""

    @property
    def maps_queries_alone(self) -> bool:
        return bool(self.recipe.get("linear_map", {}).get("queries_only"))


def how_to_use(folder: Folder) -> str:
    """Give the code that embeds with the folder, in Markdown."""
    example, notes = _STOCK, []
    if not folder.needs_role:
        example += _ANY_TEXT
    if folder.sides:
        example += _SIDES
    if folder.format == "onnx":
        example = _ONNX
        if folder.gives:
            example = f"import json\n\n{_ONNX}{_PROBABILITIES}{_DECIDING[folder.gives]}"
        notes = [f"For a {role}, use `tokenizer-{role}.json`." for role in folder.sides]
        if folder.needs_role:
            notes.insert(0, "That code is for queries alone.")
        if folder.maps_queries_alone:
            notes.append("A document's vector is the output `document_embedding`.")
    opening = "Give it raw text: the template is added for you."
    return "\n\n".join([opening, _block("python", example), *notes])


def servers(folder: Folder) -> str:
    """Say which runtimes can run the folder, and how, in Markdown."""
    if folder.format == "onnx":
        return "\n\n".join(_onnx_runtimes(folder))
    return "\n\n".join([*_libraries(folder), *_text_embeddings_inference(folder)])


def _libraries(folder: Folder) -> list[str]:
    """LangChain and LlamaIndex tell no query from a document unless they are told how."""
    langchain = f'\n    model_name="{_PATH}",'
    if folder.sides:
        langchain += _LANGCHAIN_SIDES
    llamaindex = f'HuggingFaceEmbedding(\n    "{_PATH}",'
    for role, keyword in [("query", "query_instruction"), ("document", "text_instruction")]:
        if prompt := folder.prompts.get(role):
            llamaindex += f"\n    {keyword}={prompt!r},"
    llamaindex += "\n)"
    if "router_config.json" in folder.names:
        llamaindex = "LangchainEmbedding(langchain)  # HuggingFaceEmbedding cannot choose a side"
    return [
        "**Can run it:** sentence-transformers 5.4 or later, under transformers 4.57 or later, "
        "and so MTEB. It needs no `trust_remote_code`. In LangChain and LlamaIndex, load it so:",
        _block(
            "py", f"langchain = HuggingFaceEmbeddings({langchain}\n)\nllamaindex = {llamaindex}"
        ),
    ]


def _text_embeddings_inference(folder: Folder) -> list[str]:
    if "config.json" not in folder.names:
        return [
            "**Cannot run it:** Text Embeddings Inference, and other servers that do their own "
            "pooling. They would give other vectors, so the model is in a sub-folder, where they "
            "do not find it."
        ]
    command = f"text-embeddings-router --model-id {_PATH}"
    if folder.prompts.get("default"):
        command += " --default-prompt-name default"
    text = "Text Embeddings Inference 1.9 or later runs it too, if it knows the base's family."
    if any(name.endswith("_Dense") for name in folder.names):
        text += " Do not use its images for Intel's hardware, which have no `Dense` module."
    if folder.sides:
        text += " Send `/embed` a `prompt_name` of `query` or `document` with each request."
    return [text, _block("sh", command)]


def _onnx_runtimes(folder: Folder) -> list[str]:
    version = " 1.22 or later" if folder.precision == "int8" else ""
    roles = [] if folder.needs_role else ["default"]
    if folder.sides:
        roles += ["query", "document"]
    fastembed = [_fastembed(folder, role) for role in roles]
    return [
        f"**Can run it:** onnxruntime{version}, with any binding of `tokenizers`. Pad on the "
        "right. In fastembed, load it so, and call an embedder's `embed`:",
        _block("py", "\n".join([_FASTEMBED_IMPORTS, *fastembed])),
        "**Cannot run it:** whatever expects hidden states and pools them itself, such as Text "
        "Embeddings Inference or the ONNX back end of sentence-transformers.",
    ]


def _fastembed(folder: Folder, role: str) -> str:
    path, graph = _PATH, '"model.onnx"'
    if role in folder.sides:
        path, graph = f"{_PATH}/{role}", '"../model.onnx"'
    if role == "document" and folder.maps_queries_alone:
        graph += ',\n    output_name="document_embedding",'
    return _FASTEMBED.format(role=role, dimensions=folder.dimensions, graph=graph, path=path)


def _block(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"
