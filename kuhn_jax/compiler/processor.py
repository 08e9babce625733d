"""A CPU as LLVM sees it."""

import functools
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    """LLVM's names for the platform, the model of CPU, and its features, such as "+avx2"."""

    triple: str
    name: str
    features: str

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0].replace("arm64", "aarch64")

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        if "+avx512f" in features:
            return 64
        return 32 if "+avx2" in features else 16

    def machine(self) -> Any:
        """LLVM's generator of machine code for this processor."""
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        target = llvm.Target.from_triple(self.triple)
        # The default code model for a JIT lets constants lie any distance from the code.
        return target.create_target_machine(self.name, self.features, opt=2, jit=True)


@functools.cache
def host() -> Processor:
    """The processor that this process runs on."""
    features = llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
