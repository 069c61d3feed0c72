"""Legajo, through its public API and with its default settings."""

from legajo import Workspace


class Legajo:
    def __init__(self, folder, **options):
        self.workspace = Workspace(folder)
        self.options = options
        self.turns = {}
        self.reranked = 0

    def index(self, documents):
        """Dated turns are stored as events, and the rest as texts. What is there already is not embedded again."""
        if documents[0].date:
            memory = self.workspace.memory
            for turn in documents:
                self.turns[f"event:{memory.log_event('message', turn.scope, turn.text, at=turn.date, key=turn.id)}"] = (
                    turn.id
                )
            self.workspace.sync()
        else:
            texts = {each.id: f"# {each.title}\n\n{each.text}" if each.title else each.text for each in documents}
            self.workspace.add_texts("corpus", texts)

    def hits(self, question, limit=20):
        return self.workspace.search(
            question.text, department=question.scope or None, limit=limit, threshold=0, **self.options
        )

    def name(self, hit):
        return hit.document or self.turns[hit.ref]

    def search(self, question):
        hits = self.hits(question)
        self.reranked += sum("rerank" in hit.signals for hit in hits)
        return list(dict.fromkeys(map(self.name, hits)))
