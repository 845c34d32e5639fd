"""A small checkout of ExecuTorch of our own: the wheel's headers, and two kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from executorch_wheel import HEADERS

KERNEL = """
#include <executorch/runtime/kernel/kernel_includes.h>
namespace torch::executor::native {{
Tensor& {name}_out(KernelRuntimeContext& ctx, const Tensor& in, Tensor& out) {{
  ET_SWITCH_REAL_TYPES({dtype}, ctx, "{name}_tag", T, [&] {{ *out.mutable_data_ptr<T>() = 1; }});
  return out;
}}
}}
"""
BUILD = """
cmake_minimum_required(VERSION 3.24)
project(executorch CXX)
set(CMAKE_CXX_STANDARD 17)
set(EXECUTORCH_ROOT ${PROJECT_SOURCE_DIR})
add_compile_definitions(C10_USING_CUSTOM_GENERATED_MACROS)
include_directories(.. runtime/core/portable_type/c10)
file(GLOB sources kernels/portable/cpu/*.cpp)
add_library(portable_kernels ${sources})
add_library(executorch_core core.cpp)
option(EXECUTORCH_BUILD_XNNPACK "Build the XNNPACK backend" OFF)
message(STATUS "xnnpack: ${EXECUTORCH_BUILD_XNNPACK}")
"""


def write(project, monkeypatch):
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(HEADERS.root / "runtime", project.root / "executorch/runtime")
    entry = "- op: {0}.out\n  kernels:\n  - kernel_name: torch::executor::{1}_out\n"
    entries = entry.format("_adaptive_avg_pool2d", "pool") + entry.format("rand", "rand")
    entries += entry.format("add", "rand")
    project.write("executorch/kernels/portable/functions.yaml", entries)
    for name in ("pool", "rand"):
        write_kernel(project, name, "in.scalar_type()")
    project.write("executorch/version.txt", "1.9.0a0\n")
    project.write("executorch/CMakeLists.txt", BUILD)
    project.write("executorch/core.cpp", "")


def write_kernel(project, name, dtype):
    source = KERNEL.format(name=name, dtype=dtype)
    return project.write(f"executorch/kernels/portable/cpu/op_{name}.cpp", source)


def configure(project, *options):
    setting = f"-DCMAKE_PROJECT_executorch_INCLUDE={project.root}/opdeps-out/selected_ops.cmake"
    return call(project, "cmake", "-Sexecutorch", "-Bbuild", "-GNinja", setting, *options)


def call(project, *command):
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())
