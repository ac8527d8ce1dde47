# Only the `fuzz` preset links these. Other builds define them so that the linter sees them.
option(PERFGAP_FUZZ "Instrument the offline code for libFuzzer; needs clang" OFF)
if(PERFGAP_FUZZ)
    target_compile_options(perfgap_offline INTERFACE -fsanitize=fuzzer-no-link)
endif()

set(CMAKE_UNITY_BUILD OFF)
add_library(fuzzer OBJECT fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE perfgap_base)

function(fuzzer name library)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_libraries(${name}_fuzzer PRIVATE fuzzer perfgap_${library})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

fuzzer(profile codecache)
fuzzer(results experiment)
fuzzer(heap heap)
fuzzer(jit jit)
fuzzer(classes changes)
fuzzer(plan experiment)
fuzzer(runs experiment)

add_executable(sample_cores sample_cores.cpp ../heap/core_sample.cpp ../heap/core_writer.cpp)
target_link_libraries(sample_cores PRIVATE perfgap_base)
