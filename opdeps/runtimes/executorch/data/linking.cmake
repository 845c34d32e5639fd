# Put the selection's record into whatever links one source of a target. A selection that changes
# does not change the command, so that nothing else is compiled again.
opdeps_write_file(include/opdeps_selection.h "${OPDEPS_RECORD_HEADER}")
function(opdeps_carry_record target source)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
                 INCLUDE_DIRECTORIES "${OPDEPS_BINARY_DIR}/include")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
                 COMPILE_OPTIONS -includeopdeps_selection.h)
  endif()
endfunction()

# Every app that loads a program links this source. Kernels may ship apart, so they carry it too.
function(opdeps_put_record_in_runtime)
  if(TARGET executorch_core)
    opdeps_carry_record(executorch_core "${PROJECT_SOURCE_DIR}/runtime/executor/program.cpp")
  endif()
endfunction()
cmake_language(DEFER CALL opdeps_put_record_in_runtime)

# Set the variable to the flags that make a link smaller, and are safe on the target.
function(opdeps_link_flags result)
  if(APPLE) # Its linker folds identical code, and packs relocations, by itself.
    set(${result} "LINKER:-dead_strip" PARENT_SCOPE)
    return()
  endif()
  set(flags "LINKER:--gc-sections")
  # Safe folding spares any function whose address is used. GNU ld has none.
  if(NOT CMAKE_TRY_COMPILE_TARGET_TYPE STREQUAL "STATIC_LIBRARY")
    include(CheckLinkerFlag)
    unset(OPDEPS_LINKER_FOLDS CACHE) # The linker may have changed.
    set(CMAKE_REQUIRED_QUIET ON)
    check_linker_flag(CXX "LINKER:--icf=safe" OPDEPS_LINKER_FOLDS)
    if(OPDEPS_LINKER_FOLDS)
      list(APPEND flags "LINKER:--icf=safe")
    endif()
  endif()
  # The oldest loader has to read them, and only an Android build says which that is.
  set(level "${CMAKE_SYSTEM_VERSION}")
  if(ANDROID_PLATFORM_LEVEL)
    set(level "${ANDROID_PLATFORM_LEVEL}")
  endif()
  if(ANDROID AND OPDEPS_LINKER_FOLDS AND level GREATER_EQUAL 28)
    list(APPEND flags "LINKER:--pack-dyn-relocs=android+relr,--use-android-relr-tags")
  elseif(ANDROID AND OPDEPS_LINKER_FOLDS AND level GREATER_EQUAL 23)
    list(APPEND flags "LINKER:--pack-dyn-relocs=android")
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# This runs at the end of ExecuTorch's directory. The flags reach whatever links the runtime.
function(opdeps_tune_linking)
  opdeps_link_flags(flags)
  foreach(target IN ITEMS executorch_core executorch)
    if(TARGET ${target})
      foreach(flag IN LISTS flags)
        target_link_options(${target} INTERFACE "$<BUILD_INTERFACE:$<$<NOT:$<CONFIG:Debug>>:${flag}>>")
      endforeach()
    endif()
  endforeach()
endfunction()

# Kernels and backends register themselves, so a library need not export them, and an export would
# keep code that nothing reaches.
function(opdeps_hide_symbols)
  foreach(target IN LISTS OPDEPS_BACKEND_TARGETS ITEMS portable_kernels kernels_util_all_deps
          optimized_portable_kernels optimized_kernels quantized_kernels cpublas eigen_blas)
    if(TARGET ${target})
      get_target_property(type ${target} TYPE)
      if(type STREQUAL "STATIC_LIBRARY")
        set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden
                                                   CXX_VISIBILITY_PRESET hidden)
      endif()
    endif()
  endforeach()
endfunction()

# On bare metal, a linker script may not protect what only the hardware refers to.
option(OPDEPS_TUNE_LINKING "Add the flags that let the linker drop, fold and pack more" ON)
if(OPDEPS_TUNE_LINKING AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang"
   AND (APPLE OR CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$"))
  # The NDK has these flags, as does ExecuTorch for C++ in Release. A repeat would compile all again.
  set(opdeps_sections -ffunction-sections -fdata-sections)
  if(NOT APPLE AND NOT CMAKE_C_FLAGS MATCHES "-ffunction-sections")
    add_compile_options("$<$<COMPILE_LANGUAGE:C>:${opdeps_sections}>")
  endif()
  if(NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "-ffunction-sections")
    add_compile_options(
      "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<CONFIG:Release>>>:${opdeps_sections}>")
  endif()
  cmake_language(DEFER CALL opdeps_tune_linking)
endif()

# Elsewhere, another library that calls a hidden function would link, and fail only when it loads.
set(opdeps_links_strictly OFF)
if(ANDROID OR APPLE)
  set(opdeps_links_strictly ON)
endif()
option(OPDEPS_HIDE_SYMBOLS "Do not export kernels and backends" ${opdeps_links_strictly})
if(OPDEPS_HIDE_SYMBOLS AND NOT BUILD_SHARED_LIBS AND NOT EXECUTORCH_BUILD_SHARED)
  cmake_language(DEFER CALL opdeps_hide_symbols)
endif()
