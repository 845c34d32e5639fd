# The backend gets a copy of its own of those files of XNNPACK's that lead to a config, with their
# functions renamed. XNNPACK itself stays whole for any other code in the app, and the two share the
# microkernels. In the copy, a dropped function is weak, so the linker takes its stub instead.
option(OPDEPS_PRUNE_XNNPACK "Leave out what the selected programs cannot reach in XNNPACK" ON)

# Set the variable to the prefix of the plan that was made from this tree's sources, or to nothing.
function(opdeps_find_xnnpack_plan result)
  set(both "")
  foreach(group IN ITEMS BACKEND LIBRARY)
    list(TRANSFORM OPDEPS_XNNPACK_${group}_FILES PREPEND "${executorch_SOURCE_DIR}/")
    file(GLOB names RELATIVE "${executorch_SOURCE_DIR}" ${OPDEPS_XNNPACK_${group}_FILES})
    opdeps_digest_of_sources(digest ${names})
    string(APPEND both "${digest}")
  endforeach()
  set(${result} "" PARENT_SCOPE)
  foreach(number IN LISTS OPDEPS_XNNPACK_PLANS)
    if(both IN_LIST OPDEPS_XNNPACK_${number}_DIGESTS)
      set(${result} OPDEPS_XNNPACK_${number} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Write the header that renames, the one that makes weak, and the stubs.
function(opdeps_write_xnnpack_stubs plan)
  string(REGEX REPLACE "([^ ]+)" "xnn_init_\\1_config" configs "${${plan}_DROPPED_CONFIGS}")
  set(dropped "${${plan}_DROPPED_WITH_STATUS} ${configs} ${${plan}_DROPPED_OTHERS}")
  string(REGEX REPLACE " *([^ ]+) *" "#define \\1 opdeps_\\1\n" text "${${plan}_KEPT} ${dropped}")
  opdeps_write_file(xnnpack/opdeps_xnnpack_names.h "${text}")
  string(REGEX REPLACE " *([^ ]+) *" "#pragma weak opdeps_\\1\n" text "${dropped}")
  opdeps_write_file(xnnpack/opdeps_xnnpack_weak.h "${text}")

  string(REGEX REPLACE "([^ ]+) *" "int opdeps_\\1() { return refuse(); }\n"
         refusals "${${plan}_DROPPED_WITH_STATUS}")
  string(REGEX REPLACE "([^ ]+) *"
         "void* opdeps_xnn_init_\\1_config() { return lacks_config(\"\\1\"); }\n"
         configs "${${plan}_DROPPED_CONFIGS}")
  string(REGEX REPLACE "([^ ]+) *" "void* opdeps_\\1() { return lacks_function(); }\n"
         others "${${plan}_DROPPED_OTHERS}")
  set(stubs "${refusals}${configs}${others}")
  string(CONFIGURE "${OPDEPS_XNNPACK_STUBS_TEMPLATE}" text @ONLY)
  opdeps_write_file(xnnpack/opdeps_xnnpack_stubs.cpp "${text}")
endfunction()

# Write the copy of one of XNNPACK's sources, and set the variable to its path.
function(opdeps_copy_xnnpack_source result plan source)
  set(before "#include \"opdeps_xnnpack_names.h\"\n#include \"opdeps_xnnpack_weak.h\"\n")
  set(after "")
  foreach(function IN LISTS ${plan}_NARROWED)
    if(source STREQUAL ${plan}_FILE_OF_${function})
      string(APPEND before "#undef ${function}\n#define ${function} opdeps_whole_${function}\n")
      string(APPEND after "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
             "void opdeps_xnnpack_lacks(const char*, const char*);\n"
             "__attribute__((flatten)) ${${plan}_CODE_OF_${function}}\n"
             "#ifdef __cplusplus\n}\n#endif\n")
    endif()
  endforeach()
  string(REPLACE "/" "_" name "opdeps_${source}")
  opdeps_write_file("xnnpack/${name}" "${before}#include \"${source}\"\n${after}")
  set(${result} "${OPDEPS_BINARY_DIR}/xnnpack/${name}" PARENT_SCOPE)
endfunction()

# This runs at the end of XNNPACK's own directory, so that each copy gets the flags of its original.
function(opdeps_copy_xnnpack)
  get_target_property(type XNNPACK TYPE)
  if(NOT type STREQUAL "STATIC_LIBRARY" OR WIN32 OR EMSCRIPTEN
     OR NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    message(STATUS "opdeps: XNNPACK stays whole, since only a static library for ELF or Mach-O, "
                   "built with Clang or GCC, can be pruned")
    return()
  endif()
  opdeps_find_xnnpack_plan(plan)
  if(NOT plan)
    message(WARNING "opdeps: XNNPACK stays whole, since its sources or its backend's are not those "
                    "of ${OPDEPS_RUNTIME}. Run `opdeps select` again, with "
                    "`--runtime ${executorch_SOURCE_DIR}`.")
    return()
  endif()
  opdeps_write_xnnpack_stubs(${plan})
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    set(copies "")
    foreach(source IN LISTS ${plan}_SOURCES)
      if(source IN_LIST sources)
        opdeps_copy_xnnpack_source(copy ${plan} "${source}")
        list(APPEND copies "${copy}")
        foreach(property IN ITEMS COMPILE_FLAGS COMPILE_OPTIONS COMPILE_DEFINITIONS)
          get_property(value SOURCE "${source}" PROPERTY ${property})
          set_property(SOURCE "${copy}" PROPERTY ${property} "${value}")
        endforeach()
      endif()
    endforeach()
    if(NOT copies)
      continue()
    endif()
    add_library(opdeps-${target} OBJECT EXCLUDE_FROM_ALL ${copies})
    foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      set_property(TARGET opdeps-${target} PROPERTY ${property}
                   "$<TARGET_PROPERTY:${target},${property}>")
    endforeach()
    foreach(property IN ITEMS COMPILE_FLAGS C_EXTENSIONS POSITION_INDEPENDENT_CODE)
      get_property(value TARGET ${target} PROPERTY ${property})
      set_property(TARGET opdeps-${target} PROPERTY ${property} ${value})
    endforeach()
    target_include_directories(opdeps-${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_compile_options(opdeps-${target} PRIVATE
                           -w -fvisibility=hidden -ffunction-sections -fdata-sections)
    set_property(GLOBAL APPEND PROPERTY OPDEPS_XNNPACK_OBJECTS "$<TARGET_OBJECTS:opdeps-${target}>")
  endforeach()
  set_property(GLOBAL PROPERTY OPDEPS_XNNPACK_PLAN ${plan})
endfunction()

# This runs at the end of ExecuTorch's directory, and has the backend use the copy.
function(opdeps_use_xnnpack_copy)
  get_property(plan GLOBAL PROPERTY OPDEPS_XNNPACK_PLAN)
  if(NOT plan)
    return()
  endif()
  set(declarations "")
  foreach(handler IN LISTS ${plan}_HANDLERS)
    string(APPEND declarations
           "template <typename... Arguments> static runtime::Error ${handler}(Arguments...) noexcept;\n"
           "#define ${handler}(...) inline opdeps_whole_${handler}(__VA_ARGS__)\n")
  endforeach()
  set(handlers "${${plan}_HANDLER_CODE}")
  set(source "executorch/backends/xnnpack/runtime/XNNCompiler.cpp")
  list(JOIN OPDEPS_XNNPACK_OPERATIONS " " operations)
  string(CONFIGURE "${OPDEPS_XNNPACK_COMPILER_TEMPLATE}" text @ONLY)
  opdeps_write_file(xnnpack/opdeps_XNNCompiler.cpp "${text}")

  set(folder "${OPDEPS_BINARY_DIR}/xnnpack")
  get_target_property(sources xnnpack_backend SOURCES)
  list(FILTER sources EXCLUDE REGEX "/XNNCompiler\\.cpp$")
  get_property(objects GLOBAL PROPERTY OPDEPS_XNNPACK_OBJECTS)
  set_property(TARGET xnnpack_backend PROPERTY SOURCES ${sources} ${objects}
               "${folder}/opdeps_XNNCompiler.cpp" "${folder}/opdeps_xnnpack_stubs.cpp")
  # A stub's type is not its caller's, which only a linker that reads machine code lets pass.
  set_property(SOURCE "${folder}/opdeps_xnnpack_stubs.cpp" TARGET_DIRECTORY xnnpack_backend
               PROPERTY COMPILE_OPTIONS -w -fno-lto -fno-exceptions -fno-asynchronous-unwind-tables
                        -fno-unwind-tables -ffunction-sections -fdata-sections)
  set_property(SOURCE "${folder}/opdeps_XNNCompiler.cpp" TARGET_DIRECTORY xnnpack_backend
               PROPERTY COMPILE_OPTIONS -w)
  target_include_directories(xnnpack_backend PRIVATE "${folder}")
  target_compile_options(xnnpack_backend PRIVATE -includeopdeps_xnnpack_names.h)
endfunction()

# This runs straight after XNNPACK's project(), where the user may have code of their own.
macro(opdeps_enter_xnnpack)
  foreach(file IN LISTS OPDEPS_USERS_XNNPACK_INCLUDE)
    include("${file}")
  endforeach()
  cmake_language(DEFER CALL opdeps_copy_xnnpack)
endmacro()

macro(opdeps_prepare_xnnpack)
  if(OPDEPS_PRUNE_XNNPACK)
    set(OPDEPS_USERS_XNNPACK_INCLUDE "${CMAKE_PROJECT_XNNPACK_INCLUDE}")
    set(CMAKE_PROJECT_XNNPACK_INCLUDE "${OPDEPS_BINARY_DIR}/xnnpack/project.cmake")
    opdeps_write_file(xnnpack/project.cmake "opdeps_enter_xnnpack()")
    cmake_language(DEFER CALL opdeps_use_xnnpack_copy)
  endif()
endmacro()
list(APPEND OPDEPS_PREPARATIONS opdeps_prepare_xnnpack)
