"""What a Python user would put together instead. These run in an environment of their own, with no Legajo."""

from collections import defaultdict

EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
LIMIT = 10


def by_scope(documents):
    groups = defaultdict(list)
    for each in documents:
        groups[each.scope].append(each)
    return groups


class Bm25s:
    """With the stemmer and the stop words of the corpus's language."""

    def __init__(self, folder, language):
        import bm25s
        import Stemmer

        self.bm25s = bm25s
        self.analysis = {"stopwords": language, "stemmer": Stemmer.Stemmer(language), "show_progress": False}

    def index(self, documents):
        self.groups = {}
        for scope, group in by_scope(documents).items():
            retriever = self.bm25s.BM25()
            retriever.index(self.bm25s.tokenize([each.plain for each in group], **self.analysis), show_progress=False)
            self.groups[scope] = retriever, group

    def search(self, question):
        retriever, group = self.groups[question.scope]
        found, _ = retriever.retrieve(self.bm25s.tokenize(question.text, **self.analysis), k=LIMIT, show_progress=False)
        return [group[number].id for number in found[0]]


class Dense:
    """sentence-transformers and an exact scan."""

    def __init__(self, folder, language):
        from sentence_transformers import SentenceTransformer

        self.embedder = SentenceTransformer(EMBEDDER)

    def index(self, documents):
        self.groups = {
            scope: (self.embedder.encode([each.plain for each in group], normalize_embeddings=True), group)
            for scope, group in by_scope(documents).items()
        }

    def search(self, question):
        vectors, group = self.groups[question.scope]
        return [group[number].id for number in (-vectors @ self.embedder.encode(question.text)).argsort()[:LIMIT]]


class LanceDb:
    """Hybrid search with the cross-encoder, all at its defaults: ten hits from each side are reranked."""

    def __init__(self, folder, language, **model_options):
        import lancedb
        from lancedb.rerankers import CrossEncoderReranker
        from sentence_transformers import CrossEncoder, SentenceTransformer

        self.embedder = SentenceTransformer(EMBEDDER, **model_options)
        self.reranker = CrossEncoderReranker(RERANKER)
        self.reranker.model = CrossEncoder(RERANKER, **model_options)
        self.database = lancedb.connect(folder)
        self.keywords = {}
        self.table = self.database.open_table("corpus") if (folder / "corpus.lance").exists() else None

    def index(self, documents):
        vectors = self.embedder.encode([each.plain for each in documents], normalize_embeddings=True)
        rows = [
            {"id": each.id, "text": each.plain, "scope": each.scope, "vector": vector}
            for each, vector in zip(documents, vectors, strict=True)
        ]
        self.table = self.database.create_table("corpus", rows, mode="overwrite")
        self.table.create_fts_index("text", **self.keywords)

    def search(self, question):
        return [row["id"] for row in self.hybrid(question).rerank(self.reranker).limit(LIMIT).to_list()]

    def hybrid(self, question):
        vector = self.embedder.encode(question.text, normalize_embeddings=True)
        query = self.table.search(query_type="hybrid").vector(vector).text(question.text)
        return query.where(f"scope = '{question.scope}'", prefilter=True) if question.scope else query


class TunedLanceDb(LanceDb):
    """The ONNX back end, the corpus's language, and only as many reranked as Legajo reranks on average."""

    def __init__(self, folder, language, depth):
        super().__init__(folder, language, backend="onnx")
        self.keywords = {"language": language.title()}
        self.depth = depth

    def search(self, question):
        rows = self.hybrid(question).limit(max(LIMIT, self.depth)).to_list()
        logits = self.reranker.model.predict([(question.text, row["text"]) for row in rows[: self.depth]])
        return [row["id"] for row in [*(rows[number] for number in (-logits).argsort()), *rows[self.depth :]]]
