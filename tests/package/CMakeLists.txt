# A user's project. check.sh copies it out of the checkout, with the C example, and builds it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(scalarjit GIT_REPOSITORY "${GIT_URL}" GIT_TAG "${GIT_COMMIT}")
  FetchContent_MakeAvailable(scalarjit)
else()
  find_package(scalarjit 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
add_executable(c_consumer c_program.c)
target_link_libraries(consumer PRIVATE scalarjit::scalarjit)
target_link_libraries(c_consumer PRIVATE scalarjit::scalarjit)
