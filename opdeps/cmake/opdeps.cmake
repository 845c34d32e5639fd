# opdeps_select(<target> MODELS <file or folder>... [ROOTS <operator>...] [SOURCES <path>...]
#               [RUNTIME <name or checkout>] [TORCH_GRAPH <graph>] [OUTPUT_DIR <folder>]
#               [ANALYZE_OPTIONS <word>...] [ASSUME <word>...] [WITH <word>...] [DTYPES <dtype>...])
#
# Compiles <target> with only those of its TORCH_SELECTIVE_* operators that the models need, and
# writes the selection for PyTorch's own build. docs/selective-build.md has the details.

include_guard(GLOBAL)

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "opdeps needs CMake 3.20 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# This file is in <prefix>/lib/python3.x/site-packages/opdeps/cmake. The host's program is wanted,
# even in a cross build.
find_program(
  OPDEPS_EXECUTABLE opdeps
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts"
  NO_CMAKE_FIND_ROOT_PATH
  DOC "The opdeps command")

function(opdeps_select target)
  cmake_parse_arguments(
    PARSE_ARGV 1 arg "" "RUNTIME;TORCH_GRAPH;OUTPUT_DIR"
    "MODELS;ROOTS;SOURCES;ANALYZE_OPTIONS;ASSUME;WITH;DTYPES")
  if(arg_UNPARSED_ARGUMENTS OR NOT (arg_MODELS OR arg_ROOTS))
    message(FATAL_ERROR "usage: opdeps_select(<target> MODELS <file>... [ROOTS <operator>...])")
  elseif(NOT TARGET ${target})
    message(FATAL_ERROR "opdeps_select: there is no target ${target}; call this after add_library")
  elseif(NOT OPDEPS_EXECUTABLE)
    message(FATAL_ERROR "opdeps_select: opdeps is not on the PATH; set OPDEPS_EXECUTABLE")
  elseif(NOT CMAKE_GENERATOR MATCHES "Makefiles|Ninja")
    message(FATAL_ERROR "opdeps_select needs a compile_commands.json, which ${CMAKE_GENERATOR} "
                        "does not write; use Ninja, or see `opdeps select --format header`")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.opdeps")
  if(arg_OUTPUT_DIR)
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIR BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
               OUTPUT_VARIABLE folder)
  endif()
  set(header "${folder}/opdeps_whitelist.h")

  # The commands run in the target's folder, which its own relative sources are based on.
  get_target_property(home ${target} SOURCE_DIR)
  set(sources "$<FILTER:$<TARGET_PROPERTY:${target},SOURCES>,INCLUDE,\\.(c|cc|cpp|cxx|c[+][+]|C|CPP|cppm|mm)$>")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources "${source}")
  endforeach()
  set(models "")
  set(model_options "")
  foreach(model IN LISTS arg_MODELS)
    cmake_path(ABSOLUTE_PATH model)
    list(APPEND models "${model}")
    list(APPEND model_options --model "${model}")
  endforeach()
  list(TRANSFORM arg_ROOTS PREPEND "--root=" OUTPUT_VARIABLE common)
  foreach(option assume with dtypes)
    string(TOUPPER ${option} keyword)
    list(TRANSFORM arg_${keyword} PREPEND "--${option}=" OUTPUT_VARIABLE words)
    list(APPEND common ${words})
  endforeach()
  foreach(option runtime torch-graph)
    string(MAKE_C_IDENTIFIER ${option} keyword)
    string(TOUPPER ${keyword} keyword)
    if(arg_${keyword})
      if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${arg_${keyword}}")
        cmake_path(ABSOLUTE_PATH arg_${keyword})
      endif()
      list(APPEND common --${option} "${arg_${keyword}}")
    endif()
  endforeach()
  if("--allow-incomplete" IN_LIST arg_ANALYZE_OPTIONS)
    list(APPEND common --allow-incomplete)
  endif()

  # This runs in every build, because only opdeps knows which headers and models matter. Its facts
  # are cached, and it leaves a file alone if the content is the same, so nothing else reruns.
  add_custom_target(
    ${target}_opdeps
    COMMAND "${OPDEPS_EXECUTABLE}" analyze "${sources}" -p "${CMAKE_BINARY_DIR}" -o "${folder}"
            ${model_options} ${common} --quiet ${arg_ANALYZE_OPTIONS}
    COMMAND "${OPDEPS_EXECUTABLE}" select ${models} --graph "${folder}" ${common} --format header
            -o "${header}" --quiet --quiet
    DEPENDS ${models}
    BYPRODUCTS "${header}" "${folder}/selected_ops.yaml"
    WORKING_DIRECTORY "${home}"
    COMMENT "Selecting the operators of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_dependencies(${target} ${target}_opdeps)

  set_target_properties(
    ${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON OPDEPS_SELECTION "${folder}/selected_ops.yaml")
  target_compile_options(
    ${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX,OBJCXX>:-include${header}>"
                      -ffunction-sections -fdata-sections)

  # An archive is not linked by itself, so its users have to drop the dead code.
  get_target_property(type ${target} TYPE)
  set(scope PRIVATE)
  if(type MATCHES "STATIC|OBJECT")
    set(scope INTERFACE)
  endif()
  target_link_options(
    ${target} ${scope} "LINKER:$<IF:$<PLATFORM_ID:Darwin,iOS>,-dead_strip,--gc-sections>")
endfunction()

cmake_policy(POP)
