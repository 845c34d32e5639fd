# CMake reads this file straight after ExecuTorch's project(), before any option or target exists.
if(NOT PROJECT_NAME STREQUAL "executorch")
  message(FATAL_ERROR "opdeps: do not include this file yourself. Configure with "
                      "-DCMAKE_PROJECT_executorch_INCLUDE=${CMAKE_CURRENT_LIST_FILE}")
endif()

# The paths above have the characters that would upset a CMake list in percent encoding.
function(opdeps_decode result encoded)
  string(REPLACE "%3B" ";" path "${encoded}")
  string(REPLACE "%5B" "[" path "${path}")
  string(REPLACE "%5D" "]" path "${path}")
  string(REPLACE "%5C" "\\" path "${path}")
  string(REPLACE "%25" "%" path "${path}")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# The absolute path for one of the paths above.
function(opdeps_path result encoded)
  opdeps_decode(path "${encoded}")
  get_filename_component(folder "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" REALPATH)
  get_filename_component(folder "${folder}" DIRECTORY)
  cmake_path(APPEND folder "${path}")
  cmake_path(NORMAL_PATH folder)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# Configure again whenever the file or folder changes. CMake keeps these in a list, so a path that
# would upset one goes in through a link.
function(opdeps_watch path)
  if(path MATCHES "[][;]")
    string(MD5 name "${path}")
    file(MAKE_DIRECTORY "${OPDEPS_BINARY_DIR}/watched")
    file(CREATE_LINK "${path}" "${OPDEPS_BINARY_DIR}/watched/${name}" SYMBOLIC)
    set(path "${OPDEPS_BINARY_DIR}/watched/${name}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
endfunction()

# Append a text file's digest to the variable, and configure again whenever the file changes.
function(opdeps_add_digest variable file)
  set(text "")
  if(EXISTS "${file}")
    file(READ "${file}" text)
    opdeps_watch("${file}")
  endif()
  string(REPLACE "\r" "" text "${text}")
  string(SHA256 digest "${text}")
  set(${variable} "${${variable}}${digest}" PARENT_SCOPE)
endfunction()

# Set the variable to one digest of some of ExecuTorch's files, which are named from its root.
function(opdeps_digest_of_sources result)
  set(names ${ARGN})
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  set(digests "")
  foreach(name IN LISTS names)
    opdeps_add_digest(digests "${executorch_SOURCE_DIR}/${name}")
  endforeach()
  string(SHA256 digest "${digests}")
  set(${result} "${digest}" PARENT_SCOPE)
endfunction()

# Write a file into our part of the build folder, and touch it only if it changes.
function(opdeps_write_file name text)
  file(CONFIGURE OUTPUT "${OPDEPS_BINARY_DIR}/${name}" CONTENT "@text@" @ONLY)
endfunction()

# Set the variable to a program in or under the folder that the selection does not follow.
function(opdeps_find_new_program result folder)
  opdeps_watch("${folder}")
  string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${folder}")
  file(GLOB names RELATIVE "${folder}" LIST_DIRECTORIES true "${pattern}/*")
  # A lone bracket would join two names, and a semicolon has already split one.
  string(REPLACE "%" "%25" names "${names}")
  string(REPLACE "[" "%5B" names "${names}")
  string(REPLACE "]" "%5D" names "${names}")
  foreach(name IN LISTS names)
    opdeps_decode(name "${name}")
    set(file "${folder}/${name}")
    file(REAL_PATH "${file}" real)
    string(MD5 key "${real}")
    if(name MATCHES "^(\\.|opdeps-out$)" OR opdeps_seen_${key} OR EXISTS "${file}/CMakeCache.txt"
       OR real STREQUAL CMAKE_BINARY_DIR)
      continue()
    elseif(IS_DIRECTORY "${file}")
      set(opdeps_seen_${key} TRUE)
      opdeps_find_new_program(${result} "${file}")
    elseif(EXISTS "${file}")
      # A program has ET or BP at its fifth byte. One that is kept as an array does not.
      file(READ "${file}" identifier OFFSET 4 LIMIT 4 HEX)
      if(name MATCHES "\\.(h|hpp|c|cc|cpp|inc)$")
        file(READ "${file}" start LIMIT 4096)
      else()
        set(start "")
      endif()
      if(identifier MATCHES "^(4554|4250)3.3.$" OR start MATCHES "(0x45|69),[ \r\n\t]*(0x54|84),")
        set(${result} "${file}")
      endif()
    endif()
  endforeach()
  set(${result} "${${result}}" PARENT_SCOPE)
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
      if(NOT OPDEPS_TRUST_MISSING_PROGRAMS)
        set(${result} "${file} is gone" PARENT_SCOPE)
      endif()
      continue()
    endif()
    opdeps_watch("${file}")
    file(REAL_PATH "${file}" real)
    string(MD5 key "${real}")
    set(opdeps_seen_${key} TRUE)
    file(SHA256 "${file}" digest)
    if(NOT digest STREQUAL recorded)
      set(${result} "${file} has changed" PARENT_SCOPE)
    endif()
  endforeach()

  set(new_program "")
  foreach(name IN LISTS OPDEPS_FOLDERS)
    opdeps_path(folder "${name}")
    if(IS_DIRECTORY "${folder}")
      opdeps_find_new_program(new_program "${folder}")
    endif()
  endforeach()
  if(new_program)
    set(${result} "${new_program} is new" PARENT_SCOPE)
  endif()

  list(TRANSFORM OPDEPS_ANALYSED_FILES PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB_RECURSE names RELATIVE "${PROJECT_SOURCE_DIR}" ${OPDEPS_ANALYSED_FILES})
  list(FILTER names EXCLUDE REGEX "${OPDEPS_NOT_ANALYSED}")
  opdeps_digest_of_sources(digest ${names})
  if(NOT digest IN_LIST OPDEPS_SOURCES_DIGESTS)
    set(${result} "the kernels in ${PROJECT_SOURCE_DIR} are not those of ${OPDEPS_RUNTIME}"
        PARENT_SCOPE)
  endif()
endfunction()

# Select again, for this tree and today's programs, into the build folder.
function(opdeps_select_again reason folder)
  set(advice "Run `opdeps select` again, with `--runtime ${PROJECT_SOURCE_DIR}`.")
  # Each argument is a variable of its own, so that no path is split or joined as a list.
  set(arguments "")
  set(count 0)
  foreach(name IN LISTS OPDEPS_FOLDERS OPDEPS_PROGRAMS)
    math(EXPR count "${count} + 1")
    opdeps_path(input_${count} "${name}")
    # A folder stands for the programs that are in it now.
    set(is_in_folder FALSE)
    foreach(other IN LISTS OPDEPS_FOLDERS)
      string(FIND "${name}" "${other}/" position)
      if(position EQUAL 0)
        set(is_in_folder TRUE)
      endif()
    endforeach()
    if(NOT is_in_folder AND NOT EXISTS "${input_${count}}")
      message(FATAL_ERROR "opdeps: ${input_${count}} is gone, so this selection may not suit the "
                          "app's programs. ${advice} If the programs are unchanged, and only not on "
                          "this machine, pass -DOPDEPS_TRUST_MISSING_PROGRAMS=ON.")
    elseif(NOT is_in_folder)
      string(APPEND arguments " \"\${input_${count}}\"")
    endif()
  endforeach()
  find_program(OPDEPS_EXECUTABLE opdeps NO_CMAKE_FIND_ROOT_PATH)
  if(NOT OPDEPS_EXECUTABLE OR CMAKE_CURRENT_FUNCTION_LIST_DIR STREQUAL folder)
    message(FATAL_ERROR "opdeps: ${reason}, so this selection could abort on the device. ${advice}")
  endif()
  message(STATUS "opdeps: ${reason}; selecting again")
  if(OPDEPS_OWN_GRAPH)
    opdeps_path(graph "${OPDEPS_OWN_GRAPH}")
    string(APPEND arguments " --graph \"\${graph}\"")
  endif()
  list(TRANSFORM OPDEPS_ROOTS PREPEND "--root=")
  list(TRANSFORM OPDEPS_WITH PREPEND "--with=")
  file(MAKE_DIRECTORY "${folder}")
  cmake_language(EVAL CODE "execute_process(
    COMMAND \"\${OPDEPS_EXECUTABLE}\" select -q ${arguments} \${OPDEPS_ROOTS} \${OPDEPS_WITH}
            --runtime \"\${PROJECT_SOURCE_DIR}\" -o selected_ops.txt
    WORKING_DIRECTORY \"\${folder}\" RESULT_VARIABLE status)")
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "opdeps: ${reason}, and selecting again failed. ${advice}")
  endif()
endfunction()

# Set the variable to whether the user has turned the option off: on the command line, in the app's
# own CMake code or in a preset. An OFF that is only ExecuTorch's default, kept in the cache since
# an earlier run, does not count.
function(opdeps_is_turned_off result option)
  get_property(help CACHE ${option} PROPERTY HELPSTRING)
  if("$CACHE{${option}} ${help}" STREQUAL "${OPDEPS_DEFAULT_OF_${option}}")
    unset(${option} CACHE)
  endif()
  set(preset "")
  if(EXISTS "${EXECUTORCH_BUILD_PRESET_FILE}")
    file(READ "${EXECUTORCH_BUILD_PRESET_FILE}" preset)
  endif()
  set(${result} FALSE PARENT_SCOPE)
  if(DEFINED ${option})
    if(NOT ${option})
      set(${result} TRUE PARENT_SCOPE)
    endif()
  elseif("\n${preset}" MATCHES "\n[ \t]*set[a-z_]*\\([ \t\r\n]*${option}[ \t\r\n]+(OFF|FALSE|0)")
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Turn an option on, or stop if the platform or the user rules that out.
function(opdeps_require option)
  set(need "the programs need ${OPDEPS_PART_OF_${option}}")
  if(ANDROID OR CMAKE_SYSTEM_NAME STREQUAL "Android")
    set(platform Android)
  elseif(APPLE)
    set(platform Apple)
  elseif(CMAKE_SYSTEM_NAME MATCHES "^Generic")
    set(platform bare-metal)
  else()
    set(platform desktop)
  endif()
  opdeps_is_turned_off(is_off ${option})
  if(${option})
    return()
  elseif(OPDEPS_PLATFORMS_OF_${option} AND NOT platform IN_LIST OPDEPS_PLATFORMS_OF_${option})
    message(FATAL_ERROR "opdeps: ${need}, which a build for ${CMAKE_SYSTEM_NAME} cannot have, so "
                        "they could not run. Select for each platform from its own programs, as "
                        "in `opdeps select PROGRAM... -o FOLDER/selected_ops.txt`.")
  elseif(is_off)
    message(FATAL_ERROR "opdeps: ${need}, but ${option} is OFF, so they could not run. Configure "
                        "with -D${option}=ON, or select without those programs.")
  endif()
  message(STATUS "opdeps: turning on ${option}, since ${need}")
  set(${option} ON CACHE BOOL "The selected programs need it" FORCE)
endfunction()

# Note the options that nobody has set, so that a later run knows their OFF for a default.
function(opdeps_note_defaults)
  get_cmake_property(options CACHE_VARIABLES)
  list(FILTER options INCLUDE REGEX "^EXECUTORCH_BUILD_")
  foreach(option IN LISTS options)
    get_property(help CACHE ${option} PROPERTY HELPSTRING)
    if(NOT option IN_LIST OPDEPS_VARIABLES_AT_START AND NOT ${option} AND help)
      set(OPDEPS_DEFAULT_OF_${option} "$CACHE{${option}} ${help}" CACHE INTERNAL "")
    endif()
  endforeach()
endfunction()

option(OPDEPS_TRUST_MISSING_PROGRAMS "Take a program that is not here to be unchanged" OFF)
set(OPDEPS_BINARY_DIR "${PROJECT_BINARY_DIR}/opdeps")
opdeps_find_what_changed(opdeps_reason)
if(opdeps_reason)
  opdeps_select_again("${opdeps_reason}" "${OPDEPS_BINARY_DIR}")
  foreach(option IN LISTS OPDEPS_FIXED_OPTIONS)
    opdeps_require(${option})
  endforeach()
  include("${OPDEPS_BINARY_DIR}/selected_ops.cmake")
  return()
endif()

foreach(option IN LISTS OPDEPS_OPTIONS)
  opdeps_require(${option})
endforeach()
get_cmake_property(OPDEPS_VARIABLES_AT_START VARIABLES)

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
    if(NOT operator IN_LIST ARGN)
      message(FATAL_ERROR "opdeps: this build has no kernel for ${operator}. Run `opdeps select` "
                          "again, with `--runtime ${PROJECT_SOURCE_DIR}`.")
    endif()
  endforeach()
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
  opdeps_register_only(optimized_native_cpu_ops_lib "${OPDEPS_CPU_OPERATORS}"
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
# A backend that is pruned has brought a function of its own.
foreach(preparation IN LISTS OPDEPS_PREPARATIONS)
  cmake_language(CALL ${preparation})
endforeach()
