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
    opdeps_carry_record(${target} "${source}")
  else()
    set(source "${OPDEPS_EMPTY_SOURCE}")
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/RegisterCodegenUnboxedKernelsEverything\\.cpp$")
  set_target_properties(${target} PROPERTIES SOURCES "${sources};${source}" OPDEPS_IS_SELECTED TRUE)
endfunction()

# Set the variable to those of the selected operators for the CPU that a kernel YAML has. Given
# none of its own, the code generator writes a file that does not compile.
function(opdeps_operators_in result yaml)
  set(text "")
  if(EXISTS "${yaml}")
    file(READ "${yaml}" text)
  endif()
  set(found "")
  foreach(operator IN LISTS OPDEPS_CPU_OPERATORS)
    string(REGEX REPLACE "^aten::" "(aten::)?" pattern "${operator}")
    string(REPLACE "." "\\." pattern "${pattern}")
    if("\n${text}\n" MATCHES "\n- +(op|func): *${pattern}[^A-Za-z0-9_.]")
      list(APPEND found "${operator}")
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Stop if the build, as it has been configured in the end, could not run the programs. The
# arguments are the operators for the CPU that it registers.
function(opdeps_check_build)
  foreach(option IN LISTS OPDEPS_OPTIONS)
    if(NOT ${option})
      message(FATAL_ERROR "opdeps: the programs need ${OPDEPS_PART_OF_${option}}, but ${option} "
                          "was turned off again. Turn it on, or select without those programs.")
    endif()
  endforeach()
  if(OPDEPS_REFUSED_BY_OPTIMIZED AND EXECUTORCH_BUILD_KERNELS_OPTIMIZED)
    message(FATAL_ERROR "opdeps: ${OPDEPS_REFUSED_BY_OPTIMIZED}, so the program would fail. "
                        "Configure with -DEXECUTORCH_BUILD_KERNELS_OPTIMIZED=OFF and "
                        "-DEXECUTORCH_BUILD_KERNELS_LLM=OFF, or export it with another dtype.")
  endif()
  foreach(operator IN LISTS OPDEPS_CPU_OPERATORS)
    if(NOT operator IN_LIST ARGN AND NOT operator IN_LIST OPDEPS_MATCHED_OPERATORS)
      message(FATAL_ERROR "opdeps: this build has no kernel for ${operator}. Run `opdeps select` "
                          "again, with `--runtime ${PROJECT_SOURCE_DIR}`.")
    endif()
  endforeach()
endfunction()

# Set the variable to whether the target exists, and has not been emptied.
function(opdeps_has_code result target)
  set(${result} FALSE PARENT_SCOPE)
  if(TARGET ${target})
    get_target_property(is_empty ${target} OPDEPS_IS_EMPTY)
    if(NOT is_empty)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(opdeps_apply_selection)
  opdeps_note_defaults()
  set(portable "${EXECUTORCH_ROOT}/kernels/portable/functions.yaml")
  set(optimized "${EXECUTORCH_ROOT}/kernels/optimized/optimized.yaml")
  opdeps_operators_in(portable_operators "${portable}")
  set(optimized_operators "")
  if(EXECUTORCH_BUILD_KERNELS_OPTIMIZED)
    opdeps_operators_in(optimized_operators "${optimized}")
  endif()
  opdeps_check_build(${portable_operators} ${optimized_operators})
  if(TARGET optimized_native_cpu_ops_lib)
    merge_yaml(FUNCTIONS_YAML "${optimized}" FALLBACK_YAML "${portable}"
               OUTPUT_DIR "${OPDEPS_BINARY_DIR}")
  endif()
  opdeps_register_only(portable_ops_lib "${portable_operators}" FUNCTIONS_YAML "${portable}")
  opdeps_register_only(optimized_portable_ops_lib "${portable_operators}"
                       FUNCTIONS_YAML "${portable}")
  opdeps_register_only(optimized_ops_lib "${optimized_operators}"
                       FUNCTIONS_YAML "${optimized}" ADD_EXCEPTION_BOUNDARY)
  set(cpu_operators ${portable_operators} ${optimized_operators})
  list(REMOVE_DUPLICATES cpu_operators)
  opdeps_register_only(optimized_native_cpu_ops_lib "${cpu_operators}"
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
  opdeps_has_code(has_llm_kernels custom_ops)
  opdeps_has_code(has_torchao_kernels torchao_ops_executorch)
  if(has_llm_kernels)
    math(EXPR slots "${slots} + ${OPDEPS_LLM_SLOTS}")
  endif()
  set_property(GLOBAL PROPERTY OPDEPS_SLOTS ${slots})
  if(MAX_KERNEL_NUM AND MAX_KERNEL_NUM LESS slots)
    message(FATAL_ERROR "opdeps: MAX_KERNEL_NUM is ${MAX_KERNEL_NUM} and ${slots} kernels register, "
                        "so the app would abort at start-up. Leave MAX_KERNEL_NUM unset.")
  elseif(NOT MAX_KERNEL_NUM AND NOT has_torchao_kernels)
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
# A backend that is pruned has brought a function of its own.
foreach(preparation IN LISTS OPDEPS_PREPARATIONS)
  cmake_language(CALL ${preparation})
endforeach()
