"""LangChain's interface for embeddings, without an import of LangChain."""

import asyncio
import sys
from abc import ABC, abstractmethod
from typing import Any


class LangChainEmbeddings(ABC):
    """Its vectors have length 1, so a store ranks by the cosine, whichever distance it uses."""

    @abstractmethod
    def encode_query(self, texts: Any, **options: Any) -> Any: ...

    @abstractmethod
    def encode_document(self, texts: Any, **options: Any) -> Any: ...

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Give LangChain the vectors of `encode_document`, scaled to length 1.

        Args:
            texts: A list of strings.
        """
        join_langchain()
        return list(self.encode_document(texts, normalize_embeddings=True).tolist())

    def embed_query(self, text: str) -> list[float]:
        """Give LangChain the vector of `encode_query`, scaled to length 1.

        Args:
            text: One string.
        """
        return list(self.encode_query(text, normalize_embeddings=True).tolist())

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        """Run `embed_documents` in a thread.

        Args:
            texts: A list of strings.
        """
        return await asyncio.to_thread(self.embed_documents, texts)

    async def aembed_query(self, text: str) -> list[float]:
        """Run `embed_query` in a thread.

        Args:
            text: One string.
        """
        return await asyncio.to_thread(self.embed_query, text)


def join_langchain() -> None:
    """Some stores ask for an instance of LangChain's class. Become one, if the program has it."""
    if theirs := getattr(
        sys.modules.get("langchain_core.embeddings.embeddings"), "Embeddings", None
    ):
        theirs.register(LangChainEmbeddings)
