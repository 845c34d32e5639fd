option(OPDEPS_PRUNE_VULKAN "Leave out the Vulkan shaders and operators that no program needs" ON)

# Set the variable to whether the backend's C++ is that which was analysed.
function(opdeps_is_known_vulkan result)
  list(TRANSFORM OPDEPS_VULKAN_FILES PREPEND "${executorch_SOURCE_DIR}/")
  file(GLOB_RECURSE names RELATIVE "${executorch_SOURCE_DIR}" ${OPDEPS_VULKAN_FILES})
  list(FILTER names EXCLUDE REGEX "^${OPDEPS_VULKAN_SHADER_FOLDER}/")
  opdeps_digest_of_sources(digest ${names})
  set(${result} FALSE PARENT_SCOPE)
  if(digest IN_LIST OPDEPS_VULKAN_CODE_DIGESTS)
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Set the variable to a new spv.cpp, with only the selected shaders. ExecuTorch's own function makes
# it, and so with all of the build's flags, but takes our script for the generator.
function(opdeps_generate_vulkan_shaders result)
  set(real "${executorch_SOURCE_DIR}/backends/vulkan/runtime")
  list(JOIN OPDEPS_VULKAN_SHADERS "\n" selection)
  # The script changes with its inputs, since the build only watches the script.
  set(inputs "${selection}")
  opdeps_add_digest(inputs "${real}/gen_vulkan_spv.py")
  string(SHA256 inputs "${inputs}")
  set(ours "vulkan/backends/vulkan/runtime")
  opdeps_write_file("${ours}/selection.txt" "${selection}\n${real}")
  opdeps_write_file("${ours}/gen_vulkan_spv.py" "${OPDEPS_VULKAN_GENERATOR}# ${inputs}\n")
  set(EXECUTORCH_ROOT "${OPDEPS_BINARY_DIR}/vulkan")
  set(CMAKE_BINARY_DIR "${OPDEPS_BINARY_DIR}/vulkan")
  gen_vulkan_shader_lib_cpp("${executorch_SOURCE_DIR}/${OPDEPS_VULKAN_SHADER_FOLDER}/")
  add_custom_target(opdeps_vulkan_shaders DEPENDS "${generated_spv_cpp}")
  set(${result} "${generated_spv_cpp}" PARENT_SCOPE)
endfunction()

# This runs at the end of ExecuTorch's directory.
function(opdeps_prune_vulkan)
  if(NOT TARGET vulkan_backend OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC)
    message(STATUS "opdeps: Vulkan stays whole, since only a build with Clang or GCC can be pruned")
    return()
  endif()
  opdeps_is_known_vulkan(is_known)
  # RUNTIME_PATH has the backend built from another folder.
  if(NOT is_known OR RUNTIME_PATH)
    message(WARNING "opdeps: Vulkan stays whole, since its sources are not those that were analysed "
                    "for ${OPDEPS_RUNTIME}. Run `opdeps select` again, with "
                    "`--runtime ${executorch_SOURCE_DIR}`.")
    return()
  endif()
  set(folder "${OPDEPS_BINARY_DIR}/vulkan")
  opdeps_write_file(vulkan/opdeps_vulkan_operators.h "${OPDEPS_VULKAN_HEADER}")
  opdeps_write_file(vulkan/opdeps_vulkan_parts.cpp "${OPDEPS_VULKAN_LIST}")
  opdeps_generate_vulkan_shaders(shaders)
  add_dependencies(vulkan_backend opdeps_vulkan_shaders)
  set_property(SOURCE "${shaders}" TARGET_DIRECTORY vulkan_backend PROPERTY GENERATED TRUE)

  get_target_property(sources vulkan_backend SOURCES)
  list(FILTER sources EXCLUDE REGEX "/vulkan_compute_shaders/spv\\.cpp$")
  set_property(TARGET vulkan_backend PROPERTY SOURCES ${sources} "${shaders}"
               "${folder}/opdeps_vulkan_parts.cpp")
  list(FILTER sources INCLUDE REGEX "/runtime/graph/ops/impl/.*\\.cpp$")
  set_property(SOURCE ${sources} TARGET_DIRECTORY vulkan_backend APPEND PROPERTY COMPILE_OPTIONS
               -includeopdeps_vulkan_operators.h -Wno-unused-function
               $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unneeded-internal-declaration>)
  target_include_directories(vulkan_backend PRIVATE "${folder}")
  target_compile_options(vulkan_backend PRIVATE -ffunction-sections -fdata-sections)
endfunction()

macro(opdeps_prepare_vulkan)
  if(OPDEPS_PRUNE_VULKAN)
    cmake_language(DEFER CALL opdeps_prune_vulkan)
  endif()
endmacro()
list(APPEND OPDEPS_PREPARATIONS opdeps_prepare_vulkan)
