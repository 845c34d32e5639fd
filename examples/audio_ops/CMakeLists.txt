cmake_minimum_required(VERSION 3.20)
project(audio_ops CXX)

set(AUDIO_MODELS "" CACHE STRING "The models to build for. With none, every operator is built.")

find_package(Torch REQUIRED)

add_library(audio_ops SHARED src/features.cpp src/filters.cpp src/library.cpp)
target_include_directories(audio_ops PUBLIC include)
target_link_libraries(audio_ops PRIVATE torch)
target_compile_features(audio_ops PRIVATE cxx_std_20)
set_target_properties(audio_ops PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# The full library drops its dead code too, so that comparing the two is fair.
target_compile_options(audio_ops PRIVATE -ffunction-sections -fdata-sections)
target_link_options(audio_ops PRIVATE "LINKER:$<IF:$<PLATFORM_ID:Darwin>,-dead_strip,--gc-sections>")

if(AUDIO_MODELS)
  find_package(opdeps REQUIRED)
  opdeps_select(audio_ops MODELS ${AUDIO_MODELS})
endif()
