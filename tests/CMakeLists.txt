add_subdirectory(fuzz)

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

# Libraries that the recorded programs load.
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)
foreach(library blocks disguise habits tripwire variable)
    add_library(${library} MODULE native/${library}.cpp)
    target_link_libraries(${library} PRIVATE JNI::JNI)
    target_link_options(${library} PRIVATE LINKER:-z,now)
    set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_dependencies(test_classes ${library})
endforeach()

add_custom_target(offline_tests)
add_custom_target(tests)

# test_program(FOLDER LABEL LIBRARY) makes FOLDER_test from the sources in FOLDER.
function(test_program folder label library)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(NOT sources)
        return()
    endif()
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE test_support $<TARGET_NAME_IF_EXISTS:perfgap_${library}>)
    add_dependencies(tests ${folder}_test)
    if(label STREQUAL offline)
        add_dependencies(offline_tests ${folder}_test)
    endif()
    # A sampled JVM keeps two CPUs busy, and timers miss threads that have to wait for one.
    if(label STREQUAL e2e)
        set(cpus 2)
    else()
        set(cpus 1)
    endif()
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label} PROCESSORS ${cpus} TIMEOUT 300)
endfunction()

foreach(folder base sampler os stats profile changes causes experiment heap codecache jit report answers)
    test_program(${folder} offline ${folder})
endforeach()
target_sources(answers_test PRIVATE heap/hprof_writer.cpp)
test_program(simulation simulation experiment)
target_compile_options(simulation_test PRIVATE -O1)
add_dependencies(simulation_test perfgap)
# These drive the built perfgap on real JVMs.
test_program(e2e e2e experiment)
add_dependencies(e2e_test perfgap test_classes)

# Pages with known content, for the browser tests in web/tests.
add_executable(sample_page browser/sample_page.cpp)
target_link_libraries(sample_page PRIVATE perfgap_report)
add_dependencies(tests sample_page)

# For bench/changed-methods.
add_executable(compare_code ../bench/programs/compare_code.cpp)
target_link_libraries(compare_code PRIVATE perfgap_changes)

# Whole answers to stored inputs.
add_test(NAME golden COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/golden/run $<TARGET_FILE:perfgap>)
set_tests_properties(golden PROPERTIES LABELS golden TIMEOUT 600)
