viewsmith_library(kernels USES viewsmith_core)

# At -O2, g++ would leave most block loops scalar. Nothing here reads the floating-point flags.
set(gnu_vectorizer -fvect-cost-model=dynamic --param=vect-epilogues-nomask=0 -fno-trapping-math)
target_compile_options(viewsmith_kernels
                       PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${gnu_vectorizer}>")

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  # Only this file has parallel regions. With g++ the runtime is linked in, so users need none.
  set_source_files_properties(cpu/threads.cc PROPERTIES COMPILE_FLAGS "${OpenMP_CXX_FLAGS}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    find_library(STATIC_GOMP libgomp.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
  endif()
  if(STATIC_GOMP)
    target_link_libraries(viewsmith_kernels PRIVATE "${STATIC_GOMP}" ${CMAKE_DL_LIBS} pthread)
  else()
    target_link_libraries(viewsmith_kernels PRIVATE ${OpenMP_CXX_LIBRARIES})
  endif()
endif()

if(CMAKE_CUDA_COMPILER AND VIEWSMITH_CUDA)
  add_library(viewsmith_gpu STATIC cuda/gpu.cu)
  target_include_directories(viewsmith_gpu PRIVATE "${PROJECT_SOURCE_DIR}")
  # Bodies use std::array. As on the host, no multiply-add is fused unless the code says so.
  target_compile_options(viewsmith_gpu PRIVATE --expt-relaxed-constexpr --fmad=false)
  target_compile_definitions(viewsmith_kernels PRIVATE VIEWSMITH_WITH_CUDA)
  target_link_libraries(viewsmith_kernels PRIVATE viewsmith_gpu)
endif()
