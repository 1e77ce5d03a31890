"""Search over records by their words and their meaning. It knows nothing of events or state.

Importing it is cheap: FAISS, onnxruntime and PyTorch load when they are first needed.
"""

from projections.search.bearing import bearing_on
from projections.search.blobs import embed_documents, embed_query
from projections.search.detection import Verdict, language_of, mostly_not_english
from projections.search.documents import Document, Hit, text_digest
from projections.search.embedders import CHUNKER, Embedder, hurried, load_embedder, model_tag
from projections.search.hub import ModelMisconfigured, ModelUnavailable
from projections.search.index import SavedIndex, SearchIndex
from projections.search.keywords import language_of_query, may_be_foreign
from projections.search.likeness import SAME_COSINE, similar
from projections.search.ranking import RELEVANT, search
from projections.search.torch_models import Reranker, load_reranker
from projections.search.twins import alike, twins

__all__ = [
    "CHUNKER",
    "RELEVANT",
    "SAME_COSINE",
    "Document",
    "Embedder",
    "Hit",
    "ModelMisconfigured",
    "ModelUnavailable",
    "Reranker",
    "SavedIndex",
    "SearchIndex",
    "Verdict",
    "alike",
    "bearing_on",
    "embed_documents",
    "embed_query",
    "hurried",
    "language_of",
    "language_of_query",
    "load_embedder",
    "load_reranker",
    "may_be_foreign",
    "model_tag",
    "mostly_not_english",
    "search",
    "similar",
    "text_digest",
    "twins",
]
