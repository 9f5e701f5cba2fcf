"""Builds the one extension: in parallel, incrementally, and with each instruction set's flags on its file alone."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FLAGS = [
    "-std=c++20",
    *os.environ.get("CLUSTERKIT_OPTIMIZE", "-O3 -g0").split(),
    "-pthread",
    "-fvisibility=hidden",
    "-fno-math-errno",
    "-fstrict-overflow",  # This and the next undo flags that Python was built with.
    "-fomit-frame-pointer",
    "-ffp-contract=off",  # Every fused multiply-add is written out, so that all paths to a distance round alike.
    "-Wall",
    "-Wextra",
    "-Wno-psabi",
]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
X86_FLAGS = {"avx2": AVX2, "avx512": AVX2 + [f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vnni")]}


class BuildExtension(build_ext):
    def build_extension(self, extension: Extension) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self.compile_if_stale, extension.sources))
        self.compiler.link_shared_object(
            objects, self.get_ext_fullpath(extension.name), extra_postargs=["-pthread"], target_lang="c++"
        )

    def compile_if_stale(self, source: str) -> str:
        target = Path(self.compiler.object_filenames([source], output_dir=self.build_temp)[0])
        inputs, command = target.with_suffix(".d"), target.with_suffix(".command")
        flags = FLAGS + (X86_FLAGS.get(Path(source).stem, ["-mpopcnt"]) if "x86_64" in self.plat_name else [])
        signature = " ".join([*self.compiler.compiler_so_cxx, *flags, pybind11.__version__])
        if target.exists() and command.exists() and command.read_text() == signature:
            files = [Path(word) for word in inputs.read_text().split() if word.startswith(("csrc/", "clusterkit/"))]
            if all(file.exists() and file.stat().st_mtime < target.stat().st_mtime for file in files):
                return str(target)
        flags = [
            *flags,
            "-Icsrc",
            "-Iclusterkit/include",
            "-isystem",
            pybind11.get_include(),
            "-MMD",
            "-MF",
            str(inputs),
        ]
        self.compiler.compile([source], output_dir=self.build_temp, extra_postargs=flags)
        command.write_text(signature)
        return str(target)


setup(
    ext_modules=[Extension("clusterkit._clusterkit_native", sorted(map(str, Path("csrc").rglob("*.cpp"))))],
    cmdclass={"build_ext": BuildExtension},
)
