# The component `command` is the executable and the known files, and is all that a wheel takes.
# `library` is the CMake package, for find_package(viewsmith).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(SKBUILD)
  install(DIRECTORY known DESTINATION viewsmith COMPONENT command)
  install(TARGETS viewsmith DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT command)
  # The licences of the libraries that are compiled in, for a wheel that others will get.
  if(VIEWSMITH_NOTICES)
    install(DIRECTORY "${VIEWSMITH_NOTICES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses"
            COMPONENT command)
  endif()
  return()
endif()
install(TARGETS viewsmith COMPONENT command)
install(DIRECTORY known DESTINATION "${CMAKE_INSTALL_DATADIR}/viewsmith" COMPONENT command)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/viewsmith")
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/viewsmith")
set(folders core reference kernels dispatch functional oracle targets reports fuzz)

# viewsmith_export(SET FOLDER...)
function(viewsmith_export name)
  list(TRANSFORM ARGN PREPEND viewsmith_ OUTPUT_VARIABLE libraries)
  install(TARGETS ${libraries} EXPORT ${name} ARCHIVE COMPONENT library
          INCLUDES DESTINATION "${header_folder}")
  install(EXPORT ${name} NAMESPACE viewsmith:: DESTINATION "${package_folder}" COMPONENT library)
endfunction()

if(TARGET viewsmith_gpu)
  # A project that links it need not enable CUDA, which would add the runtime by itself.
  target_link_libraries(viewsmith_gpu INTERFACE "$<INSTALL_INTERFACE:CUDA::cudart_static>")
  set_target_properties(viewsmith_gpu PROPERTIES EXPORT_NAME gpu)
  set(gpu_library gpu)
endif()
viewsmith_export(viewsmith-targets ${folders} ${gpu_library})
if(TARGET viewsmith_rapidcheck)
  viewsmith_export(viewsmith-rapidcheck rapidcheck)
endif()

install(DIRECTORY ${folders} DESTINATION "${header_folder}" COMPONENT library
        FILES_MATCHING PATTERN "*.h" PATTERN "*.def" PATTERN "test_*.h" EXCLUDE
        REGEX "/(testdata|pytorch|libfuzzer|__pycache__)$" EXCLUDE)

configure_package_config_file(cmake/viewsmith-config.cmake.in viewsmith-config.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(viewsmith-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/viewsmith-config.cmake"
              "${PROJECT_BINARY_DIR}/viewsmith-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT library)
