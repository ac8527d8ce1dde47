find_package(GTest QUIET)
find_package(Java QUIET COMPONENTS Development)
find_library(RAPIDCHECK rapidcheck)
if(NOT GTest_FOUND OR NOT Java_FOUND OR NOT RAPIDCHECK)
    message(STATUS "No tests: GoogleTest, RapidCheck or a JDK is missing; scripts/test installs them")
    return()
endif()
include(GoogleTest)

# Test code compiles three times as fast without optimisation.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC perfgap_base GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json ${RAPIDCHECK})
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
    "PERFGAP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";PERFGAP_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS java/*.java)
add_custom_command(OUTPUT classes.stamp
    COMMAND ${Java_JAVAC_EXECUTABLE} --release 11 -g -Xlint:all -Werror -d classes ${java_sources}
    COMMAND ${CMAKE_COMMAND} -E touch classes.stamp
    DEPENDS ${java_sources})
add_custom_target(test_classes DEPENDS classes.stamp)

add_custom_target(offline_tests)
add_custom_target(tests DEPENDS offline_tests)

# One program for each folder. `e2e` drives the built perfgap on real JVMs; the others test their library.
foreach(folder base sampler os stats profile experiment report e2e)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(NOT sources)
        continue()
    endif()
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE test_support $<TARGET_NAME_IF_EXISTS:perfgap_${folder}>)
    if(folder STREQUAL e2e)
        add_dependencies(e2e_test perfgap test_classes)
        add_dependencies(tests e2e_test)
        set(label e2e)
    else()
        add_dependencies(offline_tests ${folder}_test)
        set(label offline)
    endif()
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label} TIMEOUT 300)
endforeach()

# Pages with known content, for the browser tests in web/tests.
add_executable(sample_page browser/sample_page.cpp)
target_link_libraries(sample_page PRIVATE perfgap_report)
add_dependencies(tests sample_page)
