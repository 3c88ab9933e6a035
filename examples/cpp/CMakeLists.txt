cmake_minimum_required(VERSION 3.25)
project(register_case LANGUAGES CXX)

find_package(rayfit REQUIRED)
add_executable(register_case register_case.cpp)
target_link_libraries(register_case PRIVATE rayfit::rayfit)
