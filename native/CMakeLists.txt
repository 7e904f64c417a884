cmake_minimum_required(VERSION 3.18)
project(mario_core LANGUAGES CXX)

option(MARIO_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB SOURCES CONFIGURE_DEPENDS *.cpp nes/*.cpp nn/*.cpp sound/*.cpp bindings/*.cpp)
# Without NOMINSIZE nanobind compiles with -Os.
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${SOURCES})
target_include_directories(_core PRIVATE .)
target_compile_options(_core PRIVATE -Wall -Wextra $<$<BOOL:${MARIO_WERROR}>:-Werror>)
target_link_libraries(_core PRIVATE Threads::Threads)
if(MINGW)
  target_link_options(_core PRIVATE -static)  # so that it needs none of the compiler's DLLs
endif()

install(TARGETS _core LIBRARY DESTINATION mario)
install(DIRECTORY ../checkpoints/shipped DESTINATION mario)
