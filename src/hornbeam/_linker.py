"""Has LLVM optimise a kernel once, as a whole.

Numba optimises each function and turns it into machine code, and does both again inside every
caller, so a deep tree of small functions compiles several times over. A step is never called from
Python, so it needs neither. Should Numba rename the method that is overridden here, compiling will
only be slower.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # With steps private to the kernel, LLVM can drop the arguments that they do not use.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        self._shared_module = _with_linkage(self._final_module.clone(), Linkage.linkonce_odr)
        _with_linkage(self._final_module, Linkage.available_externally)  # Emits no machine code.


def _with_linkage(module: Any, linkage: Any) -> Any:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage
    return module


class KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = self.library_class(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class StepCompiler(KernelCompiler):
    library_class = _StepLibrary
