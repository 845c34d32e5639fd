# Written by opdeps for executorch-1.4.1. Do not edit; run `opdeps select` again.
# Configure ExecuTorch, or an app that has it as a subdirectory, with
#   -DCMAKE_PROJECT_executorch_INCLUDE=<the absolute path of this file>

set(OPDEPS_RUNTIME [[executorch-1.4.1]])
set(OPDEPS_PORTABLE_OPERATORS
  [[aten::mul.out]]
  [[aten::sigmoid.out]])
set(OPDEPS_OPTIMIZED_OPERATORS [[]])
set(OPDEPS_QUANTIZED_OPERATORS [[]])
set(OPDEPS_PRIMITIVE_MACROS [[INCLUDE_ATEN_LOCAL_SCALAR_DENSE]])
set(OPDEPS_KERNEL_SOURCES
  [[kernels/optimized/cpu/op_mul.cpp]]
  [[kernels/portable/cpu/op_mul.cpp]]
  [[kernels/portable/cpu/op_sigmoid.cpp]])
set(OPDEPS_OPTIONS [[EXECUTORCH_BUILD_XNNPACK]])
set(OPDEPS_SLOTS [[3]])
set(OPDEPS_LLM_SLOTS [[9]])
set(OPDEPS_ANALYSED_FILES
  [[kernels/prim_ops/*.cpp]]
  [[kernels/prim_ops/*.h]]
  [[kernels/portable/cpu/*.cpp]]
  [[kernels/portable/cpu/*.h]]
  [[kernels/quantized/cpu/*.cpp]]
  [[kernels/quantized/cpu/*.h]]
  [[kernels/optimized/cpu/*.cpp]]
  [[kernels/optimized/cpu/*.h]]
  [[extension/llm/custom_ops/*.cpp]]
  [[extension/llm/custom_ops/*.h]]
  [[kernels/portable/functions.yaml]]
  [[kernels/quantized/quantized.yaml]]
  [[kernels/optimized/optimized.yaml]]
  [[runtime/core/exec_aten/util/*.h]])
set(OPDEPS_NOT_ANALYSED [[(/test/|/test_|_test\.|_aot\.|_aten\.|/spinquant/third-party/)]])
set(OPDEPS_SOURCES_DIGEST [[1ce30814bed8e28c2b7aea5a4921f1fc5312026d5c45dd3e71bfedbb05ad8f2f]])
set(OPDEPS_PROGRAMS
  [[../delegated.pte]]
  [[../float.pte]])
set(OPDEPS_PROGRAM_DIGESTS
  [[910c4187ed6bd0156c6cba8095511e136740668354d619b1590a71add825fe3b]]
  [[668a1663f6451be0fe230a768c7b8839a40641aa67d2d250d2b786e0c2079882]])
set(OPDEPS_ROOTS [[]])
set(OPDEPS_OWN_GRAPH [[]])
set(OPDEPS_OWN_SOURCES [[]])
set(OPDEPS_OWN_SOURCES_DIGEST [[e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855]])
set(OPDEPS_HEADER [=[// Written by opdeps for executorch-1.4.1. Do not edit; run `opdeps select` again.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

// A case is compiled out only if the optimiser folds this call. It does, given these two builtins.
__attribute__((always_inline)) inline constexpr bool should_include_kernel_dtype(
    [[maybe_unused]] const char* tag,
    [[maybe_unused]] executorch::aten::ScalarType dtype) {
  using Type [[maybe_unused]] = executorch::aten::ScalarType;
  if (__builtin_strcmp(tag, "mul.out") == 0)
    return dtype == Type::Float;
  if (__builtin_strcmp(tag, "sigmoid.out") == 0)
    return dtype == Type::Float;
  return false;
}

// Most kernels do not include ExecuTorch's check, so this header has to come first, and bring it.
#ifndef EXECUTORCH_SELECTIVE_BUILD_DTYPE
#define EXECUTORCH_SELECTIVE_BUILD_DTYPE 1
#endif
#if __has_include(<executorch/kernels/portable/cpu/selective_build.h>)
#include <executorch/kernels/portable/cpu/selective_build.h>
#else // The wheel lacks that file.
#include <executorch/runtime/platform/assert.h>
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype)           \
  ET_CHECK_MSG(                                            \
      should_include_kernel_dtype(et_switch_name, dtype),  \
      "dtype '%d' not selected for operator %s",           \
      static_cast<int>(dtype),                             \
      et_switch_name)
#endif
]=])

# CMake reads this file straight after ExecuTorch's project(), before any option or target exists.
if(NOT PROJECT_NAME STREQUAL "executorch")
  message(FATAL_ERROR "opdeps: do not include this file yourself. Configure with "
                      "-DCMAKE_PROJECT_executorch_INCLUDE=${CMAKE_CURRENT_LIST_FILE}")
endif()

# The absolute path for one of the paths above. Those have the characters that would upset a CMake
# list in percent encoding.
function(opdeps_path result encoded)
  string(REPLACE "%3B" ";" path "${encoded}")
  string(REPLACE "%5B" "[" path "${path}")
  string(REPLACE "%5D" "]" path "${path}")
  string(REPLACE "%5C" "\\" path "${path}")
  string(REPLACE "%25" "%" path "${path}")
  get_filename_component(folder "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" REALPATH)
  get_filename_component(folder "${folder}" DIRECTORY)
  set(${result} "${folder}/${path}" PARENT_SCOPE)
endfunction()

# Append a text file's digest to the variable, and configure again whenever the file changes.
function(opdeps_add_digest variable file)
  set(text "")
  if(EXISTS "${file}")
    file(READ "${file}" text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endif()
  string(REPLACE "\r" "" text "${text}")
  string(SHA256 digest "${text}")
  set(${variable} "${${variable}}${digest}" PARENT_SCOPE)
endfunction()

# Set the variable to the reason why this selection no longer fits, or to nothing.
function(opdeps_find_what_changed result)
  set(${result} "" PARENT_SCOPE)

  set(digests "")
  foreach(name IN LISTS OPDEPS_OWN_SOURCES)
    opdeps_path(file "${name}")
    opdeps_add_digest(digests "${file}")
  endforeach()
  string(SHA256 digest "${digests}")
  if(NOT digest STREQUAL OPDEPS_OWN_SOURCES_DIGEST)
    message(FATAL_ERROR "opdeps: your kernels have changed since they were analysed, and may need "
                        "other dtypes. Run `opdeps analyze` and `opdeps select` again.")
  endif()

  foreach(name recorded IN ZIP_LISTS OPDEPS_PROGRAMS OPDEPS_PROGRAM_DIGESTS)
    opdeps_path(file "${name}")
    if(NOT EXISTS "${file}")
      message(WARNING "opdeps: ${file} is not here, so a change to it would go unnoticed.")
      continue()
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(SHA256 "${file}" digest)
    if(NOT digest STREQUAL recorded)
      set(${result} "${file} has changed" PARENT_SCOPE)
    endif()
  endforeach()

  list(TRANSFORM OPDEPS_ANALYSED_FILES PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB_RECURSE names RELATIVE "${PROJECT_SOURCE_DIR}" ${OPDEPS_ANALYSED_FILES})
  list(FILTER names EXCLUDE REGEX "${OPDEPS_NOT_ANALYSED}")
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  set(digests "")
  foreach(name IN LISTS names)
    opdeps_add_digest(digests "${PROJECT_SOURCE_DIR}/${name}")
  endforeach()
  string(SHA256 digest "${digests}")
  if(NOT digest STREQUAL OPDEPS_SOURCES_DIGEST)
    set(${result} "the kernels in ${PROJECT_SOURCE_DIR} are not those of ${OPDEPS_RUNTIME}"
        PARENT_SCOPE)
  endif()
endfunction()

# Select again, for this tree and today's programs, into the build folder.
function(opdeps_select_again reason folder)
  set(advice "Run `opdeps select` again, with `--runtime ${PROJECT_SOURCE_DIR}`.")
  find_program(OPDEPS_EXECUTABLE opdeps NO_CMAKE_FIND_ROOT_PATH)
  if(NOT OPDEPS_EXECUTABLE OR CMAKE_CURRENT_FUNCTION_LIST_DIR STREQUAL folder)
    message(FATAL_ERROR "opdeps: ${reason}, so this selection could abort on the device. ${advice}")
  endif()
  message(STATUS "opdeps: ${reason}; selecting again")
  # Each argument is a variable of its own, so that no path is split or joined as a list.
  set(arguments "")
  set(count 0)
  foreach(name IN LISTS OPDEPS_PROGRAMS)
    math(EXPR count "${count} + 1")
    opdeps_path(program_${count} "${name}")
    string(APPEND arguments " \"\${program_${count}}\"")
  endforeach()
  if(OPDEPS_OWN_GRAPH)
    opdeps_path(graph "${OPDEPS_OWN_GRAPH}")
    string(APPEND arguments " --graph \"\${graph}\"")
  endif()
  list(TRANSFORM OPDEPS_ROOTS PREPEND "--root=")
  file(MAKE_DIRECTORY "${folder}")
  cmake_language(EVAL CODE "execute_process(
    COMMAND \"\${OPDEPS_EXECUTABLE}\" select -q ${arguments} \${OPDEPS_ROOTS}
            --runtime \"\${PROJECT_SOURCE_DIR}\" -o selected_ops.txt
    WORKING_DIRECTORY \"\${folder}\" RESULT_VARIABLE status)")
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "opdeps: ${reason}, and selecting again failed. ${advice}")
  endif()
endfunction()

set(OPDEPS_BINARY_DIR "${PROJECT_BINARY_DIR}/opdeps")
opdeps_find_what_changed(opdeps_reason)
if(opdeps_reason)
  opdeps_select_again("${opdeps_reason}" "${OPDEPS_BINARY_DIR}")
  include("${OPDEPS_BINARY_DIR}/selected_ops.cmake")
  return()
endif()

foreach(option IN LISTS OPDEPS_OPTIONS)
  if(NOT ${option})
    message(STATUS "opdeps: turning on ${option}, which the programs need")
    unset(${option})
    set(${option} ON CACHE BOOL "The selected programs need it" FORCE)
  endif()
endforeach()

# These would make a second library of registrations, and size the kernel table for it alone.
foreach(option IN ITEMS SELECT_OPS_LIST SELECT_OPS_MODEL SELECT_OPS_YAML ENABLE_DTYPE_SELECTIVE_BUILD)
  if(EXECUTORCH_${option})
    message(STATUS "opdeps: ignoring EXECUTORCH_${option}, since this file makes the selection")
    unset(EXECUTORCH_${option})
    unset(EXECUTORCH_${option} CACHE)
  endif()
endforeach()

# The header is touched only when it changes, since every kernel includes it.
file(WRITE "${OPDEPS_BINARY_DIR}/header.in" "${OPDEPS_HEADER}")
configure_file("${OPDEPS_BINARY_DIR}/header.in"
               "${OPDEPS_BINARY_DIR}/include/selected_op_variants.h" COPYONLY)
set_property(GLOBAL PROPERTY OPDEPS_INCLUDE_DIR "${OPDEPS_BINARY_DIR}/include")

# Compile a target's kernels with only the selected dtypes. Call it for your own kernels too, if
# `opdeps analyze` has seen their sources.
function(opdeps_select_dtypes target)
  get_property(folder GLOBAL PROPERTY OPDEPS_INCLUDE_DIR)
  target_include_directories(${target} PRIVATE "${folder}")
  target_compile_options(
    ${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-includeselected_op_variants.h>")
  if(NOT EXECUTORCH_BUILD_KERNELS_OPTIMIZED)
    target_compile_definitions(${target} PRIVATE OPDEPS_WITHOUT_OPTIMIZED_KERNELS)
  endif()
endfunction()

set(OPDEPS_EMPTY_SOURCE "${OPDEPS_BINARY_DIR}/empty.cpp")
file(CONFIGURE OUTPUT "${OPDEPS_EMPTY_SOURCE}" CONTENT "// A library needs at least one source.\n")

# Leave out the sources of the operators that are not selected. That saves most of the build's time,
# and code that calls such a kernel directly then fails to link, where it would abort on a dtype.
option(OPDEPS_COMPILE_ALL_KERNELS "Compile the kernels that are not selected too" OFF)
function(opdeps_compile_only_selected target)
  if(OPDEPS_COMPILE_ALL_KERNELS OR OPDEPS_KERNEL_SOURCES STREQUAL "ALL")
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(kept "${OPDEPS_EMPTY_SOURCE}")
  foreach(source IN LISTS sources)
    string(REGEX MATCH "kernels/[a-z]+/cpu/op_[A-Za-z0-9_]+\\.cpp$" name "${source}")
    if(NOT name OR name IN_LIST OPDEPS_KERNEL_SOURCES)
      list(APPEND kept "${source}")
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${kept}")
endfunction()

# Make one of ExecuTorch's full libraries register only some operators. Every runner, the JNI library
# and the Apple frameworks link those libraries, so the selection reaches them all. The last
# arguments go to ExecuTorch's code generator.
function(opdeps_register_only target operators)
  if(NOT TARGET ${target})
    return()
  endif()
  set(name "opdeps/${target}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}/RegisterCodegenUnboxedKernelsEverything.cpp")
  if(operators)
    list(JOIN operators "," operators)
    gen_selected_ops(LIB_NAME "${name}" ROOT_OPS "${operators}")
    generate_bindings_for_kernels(LIB_NAME "${name}" ${ARGN})
    add_custom_target(opdeps_${target} DEPENDS "${source}")
    add_dependencies(${target} opdeps_${target})
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
  else()
    set(source "${OPDEPS_EMPTY_SOURCE}")
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/RegisterCodegenUnboxedKernelsEverything\\.cpp$")
  set_target_properties(${target} PROPERTIES SOURCES "${sources};${source}" OPDEPS_IS_SELECTED TRUE)
endfunction()

function(opdeps_apply_selection)
  set(portable "${EXECUTORCH_ROOT}/kernels/portable/functions.yaml")
  set(optimized "${EXECUTORCH_ROOT}/kernels/optimized/optimized.yaml")
  set(all_cpu_operators ${OPDEPS_PORTABLE_OPERATORS} ${OPDEPS_OPTIMIZED_OPERATORS})
  if(TARGET optimized_native_cpu_ops_lib)
    merge_yaml(FUNCTIONS_YAML "${optimized}" FALLBACK_YAML "${portable}"
               OUTPUT_DIR "${OPDEPS_BINARY_DIR}")
  endif()
  opdeps_register_only(portable_ops_lib "${OPDEPS_PORTABLE_OPERATORS}" FUNCTIONS_YAML "${portable}")
  opdeps_register_only(optimized_portable_ops_lib "${OPDEPS_PORTABLE_OPERATORS}"
                       FUNCTIONS_YAML "${portable}")
  opdeps_register_only(optimized_ops_lib "${all_cpu_operators}"
                       FUNCTIONS_YAML "${optimized}" ADD_EXCEPTION_BOUNDARY)
  opdeps_register_only(optimized_native_cpu_ops_lib "${all_cpu_operators}"
                       FUNCTIONS_YAML "${OPDEPS_BINARY_DIR}/merged.yaml" ADD_EXCEPTION_BOUNDARY)
  opdeps_register_only(quantized_ops_lib "${OPDEPS_QUANTIZED_OPERATORS}"
                       CUSTOM_OPS_YAML "${EXECUTORCH_ROOT}/kernels/quantized/quantized.yaml")

  foreach(target IN ITEMS portable_kernels kernels_util_all_deps optimized_portable_kernels
                          optimized_kernels quantized_kernels)
    if(TARGET ${target})
      opdeps_select_dtypes(${target})
      opdeps_compile_only_selected(${target})
    endif()
  endforeach()

  if(OPDEPS_PRIMITIVE_MACROS)
    set_property(SOURCE "${EXECUTORCH_ROOT}/kernels/prim_ops/register_prim_ops.cpp" APPEND PROPERTY
                 COMPILE_DEFINITIONS EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD
                 ${OPDEPS_PRIMITIVE_MACROS})
  endif()

  set(slots ${OPDEPS_SLOTS})
  if(TARGET custom_ops)
    math(EXPR slots "${slots} + ${OPDEPS_LLM_SLOTS}")
  endif()
  set_property(GLOBAL PROPERTY OPDEPS_SLOTS ${slots})
  if(MAX_KERNEL_NUM AND MAX_KERNEL_NUM LESS slots)
    message(FATAL_ERROR "opdeps: MAX_KERNEL_NUM is ${MAX_KERNEL_NUM} and ${slots} kernels register, "
                        "so the app would abort at start-up. Leave MAX_KERNEL_NUM unset.")
  elseif(NOT MAX_KERNEL_NUM AND NOT EXECUTORCH_BUILD_KERNELS_TORCHAO)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL opdeps_size_kernel_table)
  endif()
endfunction()

# Set the variable to a target in or under the folder that registers a kernel library of its own.
function(opdeps_find_other_library result folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    get_target_property(is_selected ${target} OPDEPS_IS_SELECTED)
    if(NOT is_selected AND sources MATCHES "/RegisterCodegenUnboxedKernels")
      set(${result} ${target} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  get_property(folders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(each IN LISTS folders)
    opdeps_find_other_library(${result} "${each}")
  endforeach()
  set(${result} "${${result}}" PARENT_SCOPE)
endfunction()

# This runs once all of the app's targets exist. A table that is too small aborts at start-up, and a
# spare slot is 24 bytes of zeroed memory, so there is room for kernels that opdeps has not seen.
set(OPDEPS_SPARE_SLOTS 64 CACHE STRING "Slots for kernels that opdeps has not analysed")
function(opdeps_size_kernel_table)
  set(other "")
  opdeps_find_other_library(other "${CMAKE_SOURCE_DIR}")
  if(other)
    message(STATUS "opdeps: the kernel table keeps its full size, since ${other} registers too")
    return()
  endif()
  get_property(slots GLOBAL PROPERTY OPDEPS_SLOTS)
  math(EXPR slots "${slots} + ${OPDEPS_SPARE_SLOTS}")
  foreach(target IN ITEMS executorch_core executorch_core_shared)
    if(TARGET ${target})
      target_compile_definitions(${target} PRIVATE MAX_KERNEL_NUM=${slots})
    endif()
  endforeach()
endfunction()

cmake_language(DEFER CALL opdeps_apply_selection)

# opdeps-record {"runtime": "executorch-1.4.1", "sources_digest": "1ce30814bed8e28c2b7aea5a4921f1fc5312026d5c45dd3e71bfedbb05ad8f2f", "operators": {"aten::mul.out": "in float.pte", "aten::sigmoid.out": "in float.pte"},
# opdeps-record "libraries": {"portable": ["aten::mul.out", "aten::sigmoid.out"]},
# opdeps-record "backends": ["XnnpackBackend"],
# opdeps-record "cases": [["mul.out", "Float", "aten::mul.out", "float.pte", ["kernels/portable/cpu/op_mul.cpp:70"], "get_compute_type(promoteTypes(a.dtype, b.dtype))"],
# opdeps-record ["sigmoid.out", "Float", "aten::sigmoid.out", "float.pte", ["kernels/portable/cpu/op_sigmoid.cpp:45"], "get_compute_type(in.dtype or float32)"]],
# opdeps-record "unread": [],
# opdeps-record "slots": 3, "llm_slots": 9, "own_slots": 0, "primitive_macros": ["INCLUDE_ATEN_LOCAL_SCALAR_DENSE"],
# opdeps-record "kernel_sources": ["kernels/optimized/cpu/op_mul.cpp", "kernels/portable/cpu/op_mul.cpp", "kernels/portable/cpu/op_sigmoid.cpp"],
# opdeps-record "programs": ["../delegated.pte", "../float.pte"],
# opdeps-record "roots": [],
# opdeps-record "own_sources": [],
# opdeps-record "own_graph": "", "own_digest": "", "is_incomplete": false, "version": 1}
