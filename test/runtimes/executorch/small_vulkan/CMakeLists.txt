# The names of this function, of its result and of the target are those that opdeps relies on.
function(gen_vulkan_shader_lib_cpp folder)
  set(generator "${EXECUTORCH_ROOT}/backends/vulkan/runtime/gen_vulkan_spv.py")
  set(output "${CMAKE_BINARY_DIR}/vulkan_compute_shaders")
  file(GLOB templates "${folder}/*")
  add_custom_command(
    OUTPUT "${output}/spv.cpp" DEPENDS "${generator}" ${templates} VERBATIM
    COMMAND python "${generator}" -i "${folder}" -o "${output}" -c glslc -t "${output}/cache")
  set(generated_spv_cpp "${output}/spv.cpp" PARENT_SCOPE)
endfunction()

gen_vulkan_shader_lib_cpp("${CMAKE_CURRENT_SOURCE_DIR}/runtime/graph/ops/glsl")
file(GLOB_RECURSE sources runtime/*.cpp)
add_library(vulkan_backend STATIC ${sources} "${generated_spv_cpp}")
target_include_directories(vulkan_backend PUBLIC generated)
add_executable(app app.cpp)
target_link_libraries(app "$<LINK_LIBRARY:WHOLE_ARCHIVE,vulkan_backend>" -Wl,--gc-sections)
