# perfgap_in_process(TARGET) sets how code is compiled that runs inside the profiled program. It is optimised in every
# build: it runs in a signal handler, and the start of each thread relies on a tail call to leave no frame behind.
function(perfgap_in_process target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
    target_compile_options(${target} PRIVATE -O2 -fno-exceptions -ffunction-sections -fdata-sections)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(perfgap_sampler STATIC ${sources})
perfgap_in_process(perfgap_sampler)
target_link_libraries(perfgap_sampler PUBLIC perfgap_recording Threads::Threads ${CMAKE_DL_LIBS})
