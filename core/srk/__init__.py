"""The string re-writing kernel (Bu, Li and Zhu 2012) and its classifier."""

from typing import TYPE_CHECKING

from structkit.core.srk.kernel import gram_matrix, kgram_kernel, string_rewriting_kernel

if TYPE_CHECKING:
    from structkit.core.srk.transformer import StringRewritingKernel

__all__ = ["StringRewritingKernel", "gram_matrix", "kgram_kernel", "string_rewriting_kernel"]


def __getattr__(name: str) -> object:
    # Importing scikit-learn takes longer than most matrices do.
    if name == "StringRewritingKernel":
        from structkit.core.srk.transformer import StringRewritingKernel

        return StringRewritingKernel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
