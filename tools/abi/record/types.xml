<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='constant_DRM_IOCTL_NPU_BO_CPU_ACCESS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_BO_CREATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_BO_MMAP_OFFSET' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_CONTEXT_CREATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_CONTEXT_DESTROY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_PROGRAM_LOAD' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_PROGRAM_UNLOAD' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_QUERY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_SUBMIT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_IOCTL_NPU_WAIT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_ACCESS_END' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_ACCESS_READ' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_ACCESS_WRITE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_BO_CPU_ACCESS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_BO_CREATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_BO_MMAP_OFFSET' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_CONTEXT_CREATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_CONTEXT_DESTROY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_DEVICE_COHERENT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_MESSAGE_SIZE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_PROGRAM_LOAD' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_PROGRAM_UNLOAD' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_QUERY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_RANGE_EXPLICIT_SYNC' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_RANGE_READ' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_RANGE_WRITE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_SUBMIT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_SUBMIT_FENCE_FD_IN' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_SUBMIT_FENCE_FD_OUT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_SUBMIT_NONBLOCK' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_SUBMIT_PROFILE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_DRM_NPU_WAIT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_ACCESS_READ' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_ACCESS_WRITE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_ENTITY_FALLBACK' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_GPU_IS_CPU' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_GUID_STATIC_BIT' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_FILE_BYTES' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_NESTING' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_OPERATORS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_RANK' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_SUBGRAPHS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_TENSORS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_TENSOR_BYTES' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_THREADS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_MAX_VARIABLES' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_NO_TENSOR' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PLAN_FP16' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PLAN_STRICT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PLAN_TUNE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_ALIGN' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_DATA_ALIGN' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_FP16' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_MAGIC' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_MAX_RANGES' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_MAX_RANK' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_NO_TENSOR' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_OPERATOR_CODES' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_TENSOR_CONSTANT' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_TENSOR_STATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_PROGRAM_VERSION' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_SUBMIT_IN_FENCE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_TENSOR_BORROWED' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_NPU_TENSOR_STATE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_drm_npu_engine' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_drm_npu_guilt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_drm_npu_priority' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_drm_npu_query_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_activation' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_entity_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_event_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_padding' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_priority' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='enum_npu_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_begin_access' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_bytes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_data' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_end_access' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_export' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_buffer_import' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_custom_operator' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_input' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_operator' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_output' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_subgraph' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_add_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_builder_finish' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_device_close' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_device_engine_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_device_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_device_path' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_device_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_dynamic_guid_next' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_entity_type_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_event_type_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_gpu_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_isa_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_last_error' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_find_input' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_find_output' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_guid' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_input_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_input_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_load_file' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_load_memory' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_output_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_output_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_model_signature_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_describe' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_input_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_input_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_input_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_layer_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_output_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_output_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_output_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_workload_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_workload_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_workload_input' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_plan_workload_output' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_bind_input' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_bind_output' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_fallback' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_input' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_observe' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_output' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_reset' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_run' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_submit' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_verify' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_runner_wait' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_static_guid_of' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_type_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_type_size' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_npu_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_array' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_bo_cpu_access' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_bo_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_bo_mmap_offset' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_context_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_context_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_context_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_device_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_engine_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_memory_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_program_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_program_unload' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_range' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_span' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_submit' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_sync' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_drm_npu_wait' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_custom_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_custom_operator' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_device_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_dynamic_guid' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_engine_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_entity' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_event' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_gpu_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_input_shape' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_layer_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_model_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_operator_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_param' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_plan_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_binding' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_capabilities' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_graph' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_header' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_layer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_node' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_param' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_program_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_runner_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_shape' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_static_guid' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_submit_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_tensor_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_verify_report' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_npu_workload_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='probe.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='2f162548' size-in-bits='224' id='e369592a'>
      <subrange length='7' type-id='f0981eeb' id='16fc326e'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='2f162548' size-in-bits='256' id='e389acd5'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f048e17' size-in-bits='2048' id='214051c7'>
      <subrange length='256' type-id='f0981eeb' id='36e5b9fa'/>
    </array-type-def>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='512' id='59daf3ef'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='drm_npu_engine' id='b5a50382'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DRM_NPU_ENGINE_NPU' value='0'/>
      <enumerator name='DRM_NPU_ENGINE_GPU' value='1'/>
    </enum-decl>
    <enum-decl name='drm_npu_guilt' id='e20cc063'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DRM_NPU_GUILT_NONE' value='0'/>
      <enumerator name='DRM_NPU_GUILT_HANG' value='1'/>
      <enumerator name='DRM_NPU_GUILT_CRASH' value='2'/>
    </enum-decl>
    <enum-decl name='drm_npu_priority' id='0c656e08'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DRM_NPU_PRIORITY_NORMAL' value='0'/>
      <enumerator name='DRM_NPU_PRIORITY_LOW' value='1'/>
      <enumerator name='DRM_NPU_PRIORITY_HIGH' value='2'/>
    </enum-decl>
    <enum-decl name='drm_npu_query_type' id='b70ea619'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DRM_NPU_QUERY_DEVICE' value='0'/>
      <enumerator name='DRM_NPU_QUERY_ENGINE' value='1'/>
      <enumerator name='DRM_NPU_QUERY_CAPABILITIES' value='2'/>
      <enumerator name='DRM_NPU_QUERY_MEMORY' value='3'/>
      <enumerator name='DRM_NPU_QUERY_CONTEXT' value='4'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_BO_CPU_ACCESS' id='59532504'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_BO_CPU_ACCESS' value='3221251139'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_BO_CREATE' id='0c0c4f5d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_BO_CREATE' value='3221251137'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_BO_MMAP_OFFSET' id='10699bd0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_BO_MMAP_OFFSET' value='3221251138'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_CONTEXT_CREATE' id='716f118b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_CONTEXT_CREATE' value='3221251140'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_CONTEXT_DESTROY' id='356ca043'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_CONTEXT_DESTROY' value='3221251141'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_PROGRAM_LOAD' id='121decc2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_PROGRAM_LOAD' value='3221251142'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_PROGRAM_UNLOAD' id='7e4857d5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_PROGRAM_UNLOAD' value='3221251143'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_QUERY' id='b330c645'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_QUERY' value='3221251136'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_SUBMIT' id='0c35e367'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_SUBMIT' value='3221251144'/>
    </enum-decl>
    <enum-decl name='macro_DRM_IOCTL_NPU_WAIT' id='a525b9c6'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_IOCTL_NPU_WAIT' value='3221251145'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_ACCESS_END' id='2f14bc79'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_ACCESS_END' value='4'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_ACCESS_READ' id='8fe7d398'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_ACCESS_READ' value='1'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_ACCESS_WRITE' id='4196ef73'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_ACCESS_WRITE' value='2'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_BO_CPU_ACCESS' id='19ba40aa'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_BO_CPU_ACCESS' value='3'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_BO_CREATE' id='fc327e7b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_BO_CREATE' value='1'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_BO_MMAP_OFFSET' id='efb0f066'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_BO_MMAP_OFFSET' value='2'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_CONTEXT_CREATE' id='49e84d31'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_CONTEXT_CREATE' value='4'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_CONTEXT_DESTROY' id='1a1f2b69'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_CONTEXT_DESTROY' value='5'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_DEVICE_COHERENT' id='8f4efe32'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_DEVICE_COHERENT' value='1'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_MESSAGE_SIZE' id='c47cef78'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_MESSAGE_SIZE' value='256'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_PROGRAM_LOAD' id='e59d36b8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_PROGRAM_LOAD' value='6'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_PROGRAM_UNLOAD' id='bd90ce7f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_PROGRAM_UNLOAD' value='7'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_QUERY' id='f8adbb2b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_QUERY' value='0'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_RANGE_EXPLICIT_SYNC' id='6f34488b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_RANGE_EXPLICIT_SYNC' value='4'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_RANGE_READ' id='42fa3223'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_RANGE_READ' value='1'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_RANGE_WRITE' id='d9910642'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_RANGE_WRITE' value='2'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_SUBMIT' id='36d0b88d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_SUBMIT' value='8'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_SUBMIT_FENCE_FD_IN' id='984c0f1c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_SUBMIT_FENCE_FD_IN' value='1'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_SUBMIT_FENCE_FD_OUT' id='af59c189'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_SUBMIT_FENCE_FD_OUT' value='2'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_SUBMIT_NONBLOCK' id='b4bbbe06'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_SUBMIT_NONBLOCK' value='4'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_SUBMIT_PROFILE' id='ce6af49b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_SUBMIT_PROFILE' value='8'/>
    </enum-decl>
    <enum-decl name='macro_DRM_NPU_WAIT' id='1850e198'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_DRM_NPU_WAIT' value='9'/>
    </enum-decl>
    <enum-decl name='macro_NPU_ACCESS_READ' id='4e1c96e2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_ACCESS_READ' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_ACCESS_WRITE' id='d703d465'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_ACCESS_WRITE' value='2'/>
    </enum-decl>
    <enum-decl name='macro_NPU_ENTITY_FALLBACK' id='ef52a7df'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_ENTITY_FALLBACK' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_GPU_IS_CPU' id='ff4ba425'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_GPU_IS_CPU' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_GUID_STATIC_BIT' id='01eee34d'>
      <underlying-type type-id='94b8df49'/>
      <enumerator name='value_NPU_GUID_STATIC_BIT' value='-9223372036854775808'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_FILE_BYTES' id='da3d3a92'>
      <underlying-type type-id='94b8df49'/>
      <enumerator name='value_NPU_MAX_FILE_BYTES' value='17179869184'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_NESTING' id='acdf489a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_NESTING' value='16'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_OPERATORS' id='f5434455'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_OPERATORS' value='1048576'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_RANK' id='80814d0a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_RANK' value='8'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_SUBGRAPHS' id='89b3a537'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_SUBGRAPHS' value='65536'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_TENSORS' id='c10cd7da'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_TENSORS' value='4194304'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_TENSOR_BYTES' id='be5fd97d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_TENSOR_BYTES' value='2147483647'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_THREADS' id='9307276d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_THREADS' value='256'/>
    </enum-decl>
    <enum-decl name='macro_NPU_MAX_VARIABLES' id='2755b2ad'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_MAX_VARIABLES' value='4096'/>
    </enum-decl>
    <enum-decl name='macro_NPU_NO_TENSOR' id='adf565dc'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_NO_TENSOR' value='-1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PLAN_FP16' id='1b8b7c24'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PLAN_FP16' value='2'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PLAN_STRICT' id='b09485b0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PLAN_STRICT' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PLAN_TUNE' id='a7def89f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PLAN_TUNE' value='4'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_ALIGN' id='6f281a17'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_ALIGN' value='8'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_DATA_ALIGN' id='a6f00630'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_DATA_ALIGN' value='64'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_FP16' id='94516eef'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_FP16' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_MAGIC' id='28701ae5'>
      <underlying-type type-id='94b8df49'/>
      <enumerator name='value_NPU_PROGRAM_MAGIC' value='20071938300137550'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_MAX_RANGES' id='13abbca3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_MAX_RANGES' value='64'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_MAX_RANK' id='a5f95977'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_MAX_RANK' value='8'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_NO_TENSOR' id='9593a847'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_NO_TENSOR' value='4294967295'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_OPERATOR_CODES' id='747d6e43'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_OPERATOR_CODES' value='2048'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_TENSOR_CONSTANT' id='42c35304'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_TENSOR_CONSTANT' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_TENSOR_STATE' id='21658a45'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_TENSOR_STATE' value='2'/>
    </enum-decl>
    <enum-decl name='macro_NPU_PROGRAM_VERSION' id='ceb438fa'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_PROGRAM_VERSION' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_SUBMIT_IN_FENCE' id='138e4e15'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_SUBMIT_IN_FENCE' value='1'/>
    </enum-decl>
    <enum-decl name='macro_NPU_TENSOR_BORROWED' id='bd5dcc4b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_TENSOR_BORROWED' value='2'/>
    </enum-decl>
    <enum-decl name='macro_NPU_TENSOR_STATE' id='636d9528'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='value_NPU_TENSOR_STATE' value='1'/>
    </enum-decl>
    <enum-decl name='npu_activation' id='6404418a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_ACTIVATION_NONE' value='0'/>
      <enumerator name='NPU_ACTIVATION_RELU' value='1'/>
      <enumerator name='NPU_ACTIVATION_RELU_N1_TO_1' value='2'/>
      <enumerator name='NPU_ACTIVATION_RELU6' value='3'/>
      <enumerator name='NPU_ACTIVATION_TANH' value='4'/>
    </enum-decl>
    <enum-decl name='npu_entity_type' id='a38348f2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_ENTITY_NETWORK' value='1'/>
      <enumerator name='NPU_ENTITY_WORKLOAD' value='2'/>
      <enumerator name='NPU_ENTITY_LAYER' value='3'/>
    </enum-decl>
    <enum-decl name='npu_event_type' id='c63a8333'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_EVENT_INFERENCE_START' value='1'/>
      <enumerator name='NPU_EVENT_INFERENCE_END' value='2'/>
      <enumerator name='NPU_EVENT_WORKLOAD_START' value='3'/>
      <enumerator name='NPU_EVENT_WORKLOAD_END' value='4'/>
    </enum-decl>
    <enum-decl name='npu_padding' id='38831a83'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_PADDING_SAME' value='0'/>
      <enumerator name='NPU_PADDING_VALID' value='1'/>
      <enumerator name='NPU_PADDING_EXPLICIT' value='2'/>
    </enum-decl>
    <enum-decl name='npu_priority' id='a82af36e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_PRIORITY_NORMAL' value='0'/>
      <enumerator name='NPU_PRIORITY_LOW' value='1'/>
      <enumerator name='NPU_PRIORITY_HIGH' value='2'/>
    </enum-decl>
    <enum-decl name='npu_type' id='f902d69a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NPU_TYPE_FLOAT32' value='1'/>
      <enumerator name='NPU_TYPE_FLOAT16' value='2'/>
      <enumerator name='NPU_TYPE_UINT8' value='3'/>
      <enumerator name='NPU_TYPE_INT8' value='4'/>
      <enumerator name='NPU_TYPE_INT16' value='5'/>
      <enumerator name='NPU_TYPE_INT32' value='6'/>
      <enumerator name='NPU_TYPE_INT64' value='7'/>
      <enumerator name='NPU_TYPE_BOOL' value='8'/>
      <enumerator name='NPU_TYPE_RESOURCE' value='9'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='256' id='e87c8d0e'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='drm_npu_array' size-in-bits='128' is-struct='yes' visibility='default' id='1602ec62'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pointer' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='stride' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_bo_cpu_access' size-in-bits='128' is-struct='yes' visibility='default' id='bb2b5696'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='deadline_ns' type-id='49659421' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_bo_create' size-in-bits='128' is-struct='yes' visibility='default' id='42e88ab7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='handle' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_bo_mmap_offset' size-in-bits='128' is-struct='yes' visibility='default' id='5249bc82'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_context_create' size-in-bits='128' is-struct='yes' visibility='default' id='c7dfea05'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='engine' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='priority' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_context_destroy' size-in-bits='64' is-struct='yes' visibility='default' id='2cbdf97d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_context_info' size-in-bits='256' is-struct='yes' visibility='default' id='b74dcddd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='guilt' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='replays' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='guilty_seqno' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='guilty_guid' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='submitted_seqno' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_device_info' size-in-bits='448' is-struct='yes' visibility='default' id='f366a304'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='protocol_version' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='engine_mask' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='queue_depth' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_contexts' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='max_programs' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_ranges' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='max_syncs' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_spans' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='job_timeout_ms' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='load_timeout_ms' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reset_timeout_ms' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reset_count' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_engine_info' size-in-bits='576' is-struct='yes' visibility='default' id='9250a0b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_in_flight' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='description' type-id='59daf3ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_memory_info' size-in-bits='384' is-struct='yes' visibility='default' id='e15a7493'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='heap_size' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='heap_used' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='heap_quota' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='heap_charged' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='program_quota' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='program_charged' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_program_load' size-in-bits='512' is-struct='yes' visibility='default' id='e43eaf2c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pointer' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='guid' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='out_syncs' type-id='1602ec62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='seqno' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='program' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_program_unload' size-in-bits='64' is-struct='yes' visibility='default' id='7d7ea1c3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='program' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_query' size-in-bits='192' is-struct='yes' visibility='default' id='24b54e8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='index' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pointer' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_range' size-in-bits='192' is-struct='yes' visibility='default' id='bdbe51e6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_span' size-in-bits='192' is-struct='yes' visibility='default' id='0bc3caad'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='guid' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start_ns' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='end_ns' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_submit' size-in-bits='704' is-struct='yes' visibility='default' id='c8fddf51'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='program' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='guid' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ranges' type-id='1602ec62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='in_syncs' type-id='1602ec62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='out_syncs' type-id='1602ec62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='in_fence_fd' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='out_fence_fd' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='seqno' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_sync' size-in-bits='128' is-struct='yes' visibility='default' id='04813336'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='point' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='drm_npu_wait' size-in-bits='576' is-struct='yes' visibility='default' id='5f5dd394'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='context' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='status' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='seqno' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='deadline_ns' type-id='49659421' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='start_ns' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='end_ns' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='message' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='spans' type-id='1602ec62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='span_count' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='pad' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_custom_call' size-in-bits='640' is-struct='yes' visibility='default' id='3b1f54cd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='options' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='options_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='inputs' type-id='29f7557d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='outputs' type-id='29f7557d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='input_data' type-id='7acd98a2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='output_data' type-id='7acd98a2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_custom_operator' size-in-bits='320' is-struct='yes' visibility='default' id='5ed822d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='infer' type-id='a3b14c8f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='run' type-id='0cf5d910' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_device_info' size-in-bits='512' is-struct='yes' visibility='default' id='3ea1ef1e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='protocol_version' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='engine_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='memory_used' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory_quota' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='program_quota' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='job_timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='reset_count' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_dynamic_guid' size-in-bits='64' is-struct='yes' visibility='default' id='e1b11550'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_engine_info' size-in-bits='448' is-struct='yes' visibility='default' id='ff8603a2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='program_version' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='types' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='operators' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='operator_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_entity' size-in-bits='704' is-struct='yes' visibility='default' id='5ae5f088'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a38348f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='parent_guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='workload_guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='position' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='subgraph' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='operator_name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_event' size-in-bits='576' is-struct='yes' visibility='default' id='5f4b2c3d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='c63a8333' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='status' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inference_guid' type-id='e1b11550' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='workload' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='execution_guid' type-id='e1b11550' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='layer_guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fallback' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_gpu_info' size-in-bits='448' is-struct='yes' visibility='default' id='32c4d674'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='platform' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='driver_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='fast_paths' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='compute_units' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_input_shape' size-in-bits='320' is-struct='yes' visibility='default' id='4ea0ae33'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='input' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='shape' type-id='0757c7a8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_layer_info' size-in-bits='320' is-struct='yes' visibility='default' id='bd0d07cd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='operator_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='subgraph' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='index' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_model_options' size-in-bits='256' is-struct='yes' visibility='default' id='22fe21c1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='signature' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='custom_operators' type-id='fd990af7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='custom_operator_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_operator_info' size-in-bits='640' is-struct='yes' visibility='default' id='2652727c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='inputs' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='outputs' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='params' type-id='19c6227f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='param_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='options' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='options_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_param' size-in-bits='256' is-struct='yes' visibility='default' id='494e4bec'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='list' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='list_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_plan_options' size-in-bits='960' is-struct='yes' visibility='default' id='3b67d605'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='backends' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='isa' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='scheduler' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='schedule' type-id='8ce180a0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='schedule_user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='threads' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='shapes' type-id='d96368fe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='shape_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='max_tensor_memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='max_iterations' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='priority' type-id='a82af36e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='800'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='progress' type-id='e9de7e7e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='progress_user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_binding' size-in-bits='128' is-struct='yes' visibility='default' id='c7f84057'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='range' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='a30e8d1f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_capabilities' size-in-bits='2176' is-struct='yes' visibility='default' id='df922df4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='oldest_version' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='newest_version' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='types' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operators' type-id='214051c7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_graph' size-in-bits='128' is-struct='yes' visibility='default' id='df859722'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='input_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='output_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='2f162548' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_header' size-in-bits='512' is-struct='yes' visibility='default' id='9dad1db3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='magic' type-id='a30e8d1f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='version' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='a30e8d1f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='tensor_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='graph_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='range_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='reserved' type-id='e369592a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_layer' size-in-bits='128' is-struct='yes' visibility='default' id='bc0cf4a7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='guid' type-id='a30e8d1f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='subgraph' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='index' type-id='2f162548' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_node' size-in-bits='192' is-struct='yes' visibility='default' id='76900826'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='code' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='input_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='output_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='layer_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='param_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='2f162548' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_param' size-in-bits='64' is-struct='yes' visibility='default' id='71761b5b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name_size' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='value_count' type-id='2f162548' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_program_tensor' size-in-bits='448' is-struct='yes' visibility='default' id='89b5cf63'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name_size' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='quant_count' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='quant_axis' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='rank' type-id='2f162548' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dims' type-id='e389acd5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_runner_options' size-in-bits='64' is-struct='yes' visibility='default' id='3912fcf0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_shape' size-in-bits='288' is-struct='yes' visibility='default' id='0757c7a8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='dims' type-id='e87c8d0e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_static_guid' size-in-bits='64' is-struct='yes' visibility='default' id='b5887f67'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_submit_options' size-in-bits='128' is-struct='yes' visibility='default' id='ea338096'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='in_fence' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_tensor_info' size-in-bits='832' is-struct='yes' visibility='default' id='58cd62ff'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='f902d69a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='shape' type-id='0757c7a8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='unknown_dims' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='quant_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='scales' type-id='bc47ccdc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='zero_points' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='quant_axis' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='signature_name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_verify_report' size-in-bits='768' is-struct='yes' visibility='default' id='5c5dbb19'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layers_checked' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='differs' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='workload' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='layer' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='tensor' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='elements' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='wrong_elements' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='worst_element' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='expected' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='actual' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='tolerance' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='npu_workload_info' size-in-bits='640' is-struct='yes' visibility='default' id='8709cea3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='guid' type-id='b5887f67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='layer_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='multiply_adds' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='depth' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__le32' type-id='3f1a6b60' id='2f162548'/>
    <typedef-decl name='__le64' type-id='d3130597' id='a30e8d1f'/>
    <typedef-decl name='__s32' type-id='95e97e5e' id='3158a266'/>
    <typedef-decl name='__s64' type-id='95e97e5f' id='49659421'/>
    <typedef-decl name='__u32' type-id='f0981eec' id='3f1a6b60'/>
    <typedef-decl name='__u64' type-id='f0981eed' id='d3130597'/>
    <typedef-decl name='__u8' type-id='002ac4a6' id='8f048e17'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='npu_entity_fn' type-id='99f80aea' id='0f71ec8a'/>
    <typedef-decl name='npu_observer_fn' type-id='6c975e83' id='13a2329d'/>
    <typedef-decl name='npu_progress_fn' type-id='8052541e' id='e9de7e7e'/>
    <typedef-decl name='npu_schedule_fn' type-id='66050539' id='8ce180a0'/>
    <typedef-decl name='npu_worker_fn' type-id='76794904' id='929e7c8d'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unnamed-enum-underlying-type-64' is-anonymous='yes' size-in-bits='64' alignment-in-bits='64' id='94b8df49'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='f0981eed'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='aaeab0a1' size-in-bits='64' id='3047390d'/>
    <pointer-type-def type-id='fafab11e' size-in-bits='64' id='45a8cae0'/>
    <pointer-type-def type-id='d5e66e68' size-in-bits='64' id='de461452'/>
    <pointer-type-def type-id='bdcb6499' size-in-bits='64' id='4a001235'/>
    <pointer-type-def type-id='00407196' size-in-bits='64' id='91cbb210'/>
    <pointer-type-def type-id='47e1f19f' size-in-bits='64' id='8f576f9b'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='a6c45d85' const='yes' id='73f3791e'/>
    <pointer-type-def type-id='73f3791e' size-in-bits='64' id='bc47ccdc'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='b98749d5' const='yes' id='305aa438'/>
    <pointer-type-def type-id='305aa438' size-in-bits='64' id='30b04856'/>
    <qualified-type-def type-id='3b1f54cd' const='yes' id='760551b2'/>
    <pointer-type-def type-id='760551b2' size-in-bits='64' id='625f7248'/>
    <qualified-type-def type-id='5ed822d1' const='yes' id='b90b12fe'/>
    <pointer-type-def type-id='b90b12fe' size-in-bits='64' id='206ea3bc'/>
    <qualified-type-def type-id='206ea3bc' const='yes' id='04173fa7'/>
    <pointer-type-def type-id='04173fa7' size-in-bits='64' id='fd990af7'/>
    <qualified-type-def type-id='8c40e135' const='yes' id='f4d046f0'/>
    <pointer-type-def type-id='f4d046f0' size-in-bits='64' id='3ddf892e'/>
    <qualified-type-def type-id='5ae5f088' const='yes' id='a36677cd'/>
    <pointer-type-def type-id='a36677cd' size-in-bits='64' id='214ec0a5'/>
    <qualified-type-def type-id='5f4b2c3d' const='yes' id='6ce3463a'/>
    <pointer-type-def type-id='6ce3463a' size-in-bits='64' id='79c74b30'/>
    <qualified-type-def type-id='4ea0ae33' const='yes' id='97dc09e0'/>
    <pointer-type-def type-id='97dc09e0' size-in-bits='64' id='d96368fe'/>
    <qualified-type-def type-id='7b62979c' const='yes' id='9853f5db'/>
    <pointer-type-def type-id='9853f5db' size-in-bits='64' id='bd2c2a63'/>
    <qualified-type-def type-id='22fe21c1' const='yes' id='c859b512'/>
    <pointer-type-def type-id='c859b512' size-in-bits='64' id='9d384728'/>
    <qualified-type-def type-id='2652727c' const='yes' id='98c90be7'/>
    <pointer-type-def type-id='98c90be7' size-in-bits='64' id='517d93b7'/>
    <qualified-type-def type-id='494e4bec' const='yes' id='8c849ecf'/>
    <pointer-type-def type-id='8c849ecf' size-in-bits='64' id='19c6227f'/>
    <qualified-type-def type-id='885bf7b8' const='yes' id='ed53b7b5'/>
    <pointer-type-def type-id='ed53b7b5' size-in-bits='64' id='39ca0f4d'/>
    <qualified-type-def type-id='3b67d605' const='yes' id='e65b5d10'/>
    <pointer-type-def type-id='e65b5d10' size-in-bits='64' id='dbd3c24e'/>
    <qualified-type-def type-id='76f69b55' const='yes' id='e122be68'/>
    <pointer-type-def type-id='e122be68' size-in-bits='64' id='abb181e6'/>
    <qualified-type-def type-id='3912fcf0' const='yes' id='aaf11bb5'/>
    <pointer-type-def type-id='aaf11bb5' size-in-bits='64' id='b88e7b4d'/>
    <qualified-type-def type-id='ea338096' const='yes' id='38057b87'/>
    <pointer-type-def type-id='38057b87' size-in-bits='64' id='dda1b157'/>
    <qualified-type-def type-id='58cd62ff' const='yes' id='1414c9b4'/>
    <pointer-type-def type-id='1414c9b4' size-in-bits='64' id='3ab963ba'/>
    <qualified-type-def type-id='3ab963ba' const='yes' id='14a1f685'/>
    <pointer-type-def type-id='14a1f685' size-in-bits='64' id='29f7557d'/>
    <pointer-type-def type-id='1602ec62' size-in-bits='64' id='aead7a50'/>
    <pointer-type-def type-id='bb2b5696' size-in-bits='64' id='2741b18c'/>
    <pointer-type-def type-id='42e88ab7' size-in-bits='64' id='38f9602f'/>
    <pointer-type-def type-id='5249bc82' size-in-bits='64' id='84482790'/>
    <pointer-type-def type-id='c7dfea05' size-in-bits='64' id='1b3e4415'/>
    <pointer-type-def type-id='2cbdf97d' size-in-bits='64' id='0ef6047d'/>
    <pointer-type-def type-id='b74dcddd' size-in-bits='64' id='0efa95bd'/>
    <pointer-type-def type-id='f366a304' size-in-bits='64' id='c9ce9922'/>
    <pointer-type-def type-id='b5a50382' size-in-bits='64' id='4b6b785f'/>
    <pointer-type-def type-id='9250a0b4' size-in-bits='64' id='bf3b5932'/>
    <pointer-type-def type-id='e20cc063' size-in-bits='64' id='741cbe7a'/>
    <pointer-type-def type-id='e15a7493' size-in-bits='64' id='028d6a63'/>
    <pointer-type-def type-id='0c656e08' size-in-bits='64' id='890f3f2d'/>
    <pointer-type-def type-id='e43eaf2c' size-in-bits='64' id='2218903a'/>
    <pointer-type-def type-id='7d7ea1c3' size-in-bits='64' id='782a1f23'/>
    <pointer-type-def type-id='24b54e8f' size-in-bits='64' id='67365d57'/>
    <pointer-type-def type-id='b70ea619' size-in-bits='64' id='f4abeefe'/>
    <pointer-type-def type-id='bdbe51e6' size-in-bits='64' id='02d6029c'/>
    <pointer-type-def type-id='0bc3caad' size-in-bits='64' id='88cdf6ed'/>
    <pointer-type-def type-id='c8fddf51' size-in-bits='64' id='92ef19d9'/>
    <pointer-type-def type-id='04813336' size-in-bits='64' id='8a2df84c'/>
    <pointer-type-def type-id='5f5dd394' size-in-bits='64' id='d80b12e2'/>
    <pointer-type-def type-id='648716f8' size-in-bits='64' id='346ac5e2'/>
    <pointer-type-def type-id='d8b6b9b2' size-in-bits='64' id='7c99930c'/>
    <pointer-type-def type-id='04a982e6' size-in-bits='64' id='0cf5d910'/>
    <pointer-type-def type-id='ff33e5c3' size-in-bits='64' id='a3b14c8f'/>
    <pointer-type-def type-id='3706b5b1' size-in-bits='64' id='0136b89d'/>
    <pointer-type-def type-id='8bae7063' size-in-bits='64' id='b7666827'/>
    <pointer-type-def type-id='75f517fc' size-in-bits='64' id='8b0666b6'/>
    <pointer-type-def type-id='7281cdcb' size-in-bits='64' id='0cf30077'/>
    <pointer-type-def type-id='d8124a69' size-in-bits='64' id='429f375d'/>
    <pointer-type-def type-id='52c9f423' size-in-bits='64' id='86b5396f'/>
    <pointer-type-def type-id='2044fe7b' size-in-bits='64' id='a92d091f'/>
    <pointer-type-def type-id='e125c22d' size-in-bits='64' id='9bfd4739'/>
    <pointer-type-def type-id='dec31fd9' size-in-bits='64' id='4f067995'/>
    <pointer-type-def type-id='eac7a057' size-in-bits='64' id='2cd6e7cb'/>
    <pointer-type-def type-id='f3b16d65' size-in-bits='64' id='2e4c0ef9'/>
    <pointer-type-def type-id='6c35efde' size-in-bits='64' id='ad7b2718'/>
    <pointer-type-def type-id='27e64446' size-in-bits='64' id='5e718168'/>
    <pointer-type-def type-id='85cfa799' size-in-bits='64' id='961202e5'/>
    <pointer-type-def type-id='89886bbc' size-in-bits='64' id='0130ee26'/>
    <pointer-type-def type-id='c1abdcc7' size-in-bits='64' id='e0924223'/>
    <pointer-type-def type-id='89379b81' size-in-bits='64' id='df8f71dd'/>
    <pointer-type-def type-id='2b1f5773' size-in-bits='64' id='ee4d7f87'/>
    <pointer-type-def type-id='ab2f2c2a' size-in-bits='64' id='b3cf8b0c'/>
    <pointer-type-def type-id='35453936' size-in-bits='64' id='4fd14470'/>
    <pointer-type-def type-id='72403f23' size-in-bits='64' id='4137355f'/>
    <pointer-type-def type-id='f4fedd38' size-in-bits='64' id='1bbb25f2'/>
    <pointer-type-def type-id='125ca287' size-in-bits='64' id='860bdcab'/>
    <pointer-type-def type-id='23ddffc4' size-in-bits='64' id='ed2bd5c6'/>
    <pointer-type-def type-id='fb8e067f' size-in-bits='64' id='26ad2f7b'/>
    <pointer-type-def type-id='cbbc57e3' size-in-bits='64' id='6ac437e7'/>
    <pointer-type-def type-id='56732a43' size-in-bits='64' id='8447d8c7'/>
    <pointer-type-def type-id='67cdafa4' size-in-bits='64' id='fd9c5446'/>
    <pointer-type-def type-id='eef60e03' size-in-bits='64' id='6c5cb44f'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='6404418a' size-in-bits='64' id='98b27fd7'/>
    <pointer-type-def type-id='b98749d5' size-in-bits='64' id='500ba105'/>
    <pointer-type-def type-id='500ba105' size-in-bits='64' id='314ebcfd'/>
    <pointer-type-def type-id='c2db4126' size-in-bits='64' id='dfb9db8c'/>
    <pointer-type-def type-id='dfb9db8c' size-in-bits='64' id='d794c652'/>
    <pointer-type-def type-id='3b1f54cd' size-in-bits='64' id='1d95f3bd'/>
    <pointer-type-def type-id='5ed822d1' size-in-bits='64' id='e00f1979'/>
    <pointer-type-def type-id='8c40e135' size-in-bits='64' id='bae68f75'/>
    <pointer-type-def type-id='bae68f75' size-in-bits='64' id='97f3b28d'/>
    <pointer-type-def type-id='3ea1ef1e' size-in-bits='64' id='5d2d2194'/>
    <pointer-type-def type-id='e1b11550' size-in-bits='64' id='afe41aa6'/>
    <pointer-type-def type-id='ff8603a2' size-in-bits='64' id='725de2b0'/>
    <pointer-type-def type-id='5ae5f088' size-in-bits='64' id='a621f70e'/>
    <pointer-type-def type-id='a38348f2' size-in-bits='64' id='f9b5550d'/>
    <pointer-type-def type-id='5f4b2c3d' size-in-bits='64' id='320cb10d'/>
    <pointer-type-def type-id='c63a8333' size-in-bits='64' id='2565811c'/>
    <pointer-type-def type-id='32c4d674' size-in-bits='64' id='5fc05a72'/>
    <pointer-type-def type-id='4ea0ae33' size-in-bits='64' id='9a0f1683'/>
    <pointer-type-def type-id='bd0d07cd' size-in-bits='64' id='1e81799d'/>
    <pointer-type-def type-id='7b62979c' size-in-bits='64' id='3e76283a'/>
    <pointer-type-def type-id='3e76283a' size-in-bits='64' id='64011130'/>
    <pointer-type-def type-id='22fe21c1' size-in-bits='64' id='6d6c0c99'/>
    <pointer-type-def type-id='2652727c' size-in-bits='64' id='74ccb52a'/>
    <pointer-type-def type-id='38831a83' size-in-bits='64' id='70188f8a'/>
    <pointer-type-def type-id='494e4bec' size-in-bits='64' id='5e73d2aa'/>
    <pointer-type-def type-id='885bf7b8' size-in-bits='64' id='aa92458e'/>
    <pointer-type-def type-id='aa92458e' size-in-bits='64' id='2843a12c'/>
    <pointer-type-def type-id='3b67d605' size-in-bits='64' id='644fbcc5'/>
    <pointer-type-def type-id='a82af36e' size-in-bits='64' id='28d681ef'/>
    <pointer-type-def type-id='c7f84057' size-in-bits='64' id='fe88d3df'/>
    <pointer-type-def type-id='df922df4' size-in-bits='64' id='50602c02'/>
    <pointer-type-def type-id='df859722' size-in-bits='64' id='b1e83520'/>
    <pointer-type-def type-id='9dad1db3' size-in-bits='64' id='9634a433'/>
    <pointer-type-def type-id='bc0cf4a7' size-in-bits='64' id='1a7d5b0f'/>
    <pointer-type-def type-id='76900826' size-in-bits='64' id='6818304c'/>
    <pointer-type-def type-id='71761b5b' size-in-bits='64' id='0b2e108b'/>
    <pointer-type-def type-id='89b5cf63' size-in-bits='64' id='f5da14d3'/>
    <pointer-type-def type-id='76f69b55' size-in-bits='64' id='827b0ea5'/>
    <pointer-type-def type-id='827b0ea5' size-in-bits='64' id='f6b7eb1d'/>
    <pointer-type-def type-id='3912fcf0' size-in-bits='64' id='8a6102d6'/>
    <pointer-type-def type-id='0757c7a8' size-in-bits='64' id='1cf077fe'/>
    <pointer-type-def type-id='b5887f67' size-in-bits='64' id='b9dae8af'/>
    <pointer-type-def type-id='ea338096' size-in-bits='64' id='2a94141c'/>
    <pointer-type-def type-id='58cd62ff' size-in-bits='64' id='927e6297'/>
    <pointer-type-def type-id='f902d69a' size-in-bits='64' id='1b62b6df'/>
    <pointer-type-def type-id='5c5dbb19' size-in-bits='64' id='c2f22531'/>
    <pointer-type-def type-id='8709cea3' size-in-bits='64' id='3c4bb633'/>
    <pointer-type-def type-id='2d09af27' size-in-bits='64' id='6ff495fb'/>
    <pointer-type-def type-id='a535e37f' size-in-bits='64' id='c5d19633'/>
    <pointer-type-def type-id='4b58e3f8' size-in-bits='64' id='77e76482'/>
    <pointer-type-def type-id='db834a1b' size-in-bits='64' id='bffb7097'/>
    <pointer-type-def type-id='b73e66c4' size-in-bits='64' id='fd020aee'/>
    <pointer-type-def type-id='063064b6' size-in-bits='64' id='5ec739f8'/>
    <pointer-type-def type-id='c9a57bb7' size-in-bits='64' id='66c49993'/>
    <pointer-type-def type-id='4aed4f1f' size-in-bits='64' id='f7d20c93'/>
    <pointer-type-def type-id='afb67b7e' size-in-bits='64' id='1a1b5df0'/>
    <pointer-type-def type-id='2de269b5' size-in-bits='64' id='ed17b849'/>
    <pointer-type-def type-id='1ebc9f16' size-in-bits='64' id='f82596a8'/>
    <pointer-type-def type-id='15815d5b' size-in-bits='64' id='1dd3c0e7'/>
    <pointer-type-def type-id='79549673' size-in-bits='64' id='8385d19f'/>
    <pointer-type-def type-id='c12f635e' size-in-bits='64' id='5357c370'/>
    <pointer-type-def type-id='de9f017e' size-in-bits='64' id='34718aa8'/>
    <pointer-type-def type-id='d6fc5ae8' size-in-bits='64' id='99f80aea'/>
    <pointer-type-def type-id='b4cc6c6f' size-in-bits='64' id='6c975e83'/>
    <pointer-type-def type-id='f8d73465' size-in-bits='64' id='66050539'/>
    <pointer-type-def type-id='7c5064e4' size-in-bits='64' id='8052541e'/>
    <pointer-type-def type-id='609191f2' size-in-bits='64' id='76794904'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='f61fb04f' size-in-bits='64' id='4c497a33'/>
    <pointer-type-def type-id='f64addf0' size-in-bits='64' id='44c97f22'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <class-decl name='npu_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='b98749d5'/>
    <class-decl name='npu_builder' is-struct='yes' visibility='default' is-declaration-only='yes' id='c2db4126'/>
    <class-decl name='npu_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='8c40e135'/>
    <class-decl name='npu_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='7b62979c'/>
    <class-decl name='npu_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='885bf7b8'/>
    <class-decl name='npu_runner' is-struct='yes' visibility='default' is-declaration-only='yes' id='76f69b55'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='function_npu_last_error' type-id='e5f872ed' mangled-name='function_npu_last_error' visibility='default' elf-symbol-id='function_npu_last_error'/>
    <var-decl name='function_npu_version' type-id='e5f872ed' mangled-name='function_npu_version' visibility='default' elf-symbol-id='function_npu_version'/>
    <var-decl name='function_npu_type_name' type-id='91cbb210' mangled-name='function_npu_type_name' visibility='default' elf-symbol-id='function_npu_type_name'/>
    <var-decl name='function_npu_type_size' type-id='66c49993' mangled-name='function_npu_type_size' visibility='default' elf-symbol-id='function_npu_type_size'/>
    <var-decl name='function_npu_builder_create' type-id='5e718168' mangled-name='function_npu_builder_create' visibility='default' elf-symbol-id='function_npu_builder_create'/>
    <var-decl name='function_npu_builder_destroy' type-id='ed17b849' mangled-name='function_npu_builder_destroy' visibility='default' elf-symbol-id='function_npu_builder_destroy'/>
    <var-decl name='function_npu_builder_add_tensor' type-id='e0924223' mangled-name='function_npu_builder_add_tensor' visibility='default' elf-symbol-id='function_npu_builder_add_tensor'/>
    <var-decl name='function_npu_builder_add_custom_operator' type-id='961202e5' mangled-name='function_npu_builder_add_custom_operator' visibility='default' elf-symbol-id='function_npu_builder_add_custom_operator'/>
    <var-decl name='function_npu_builder_add_operator' type-id='0130ee26' mangled-name='function_npu_builder_add_operator' visibility='default' elf-symbol-id='function_npu_builder_add_operator'/>
    <var-decl name='function_npu_builder_add_input' type-id='ee4d7f87' mangled-name='function_npu_builder_add_input' visibility='default' elf-symbol-id='function_npu_builder_add_input'/>
    <var-decl name='function_npu_builder_add_output' type-id='ee4d7f87' mangled-name='function_npu_builder_add_output' visibility='default' elf-symbol-id='function_npu_builder_add_output'/>
    <var-decl name='function_npu_builder_add_subgraph' type-id='ad7b2718' mangled-name='function_npu_builder_add_subgraph' visibility='default' elf-symbol-id='function_npu_builder_add_subgraph'/>
    <var-decl name='function_npu_builder_finish' type-id='df8f71dd' mangled-name='function_npu_builder_finish' visibility='default' elf-symbol-id='function_npu_builder_finish'/>
    <var-decl name='function_npu_device_path' type-id='8447d8c7' mangled-name='function_npu_device_path' visibility='default' elf-symbol-id='function_npu_device_path'/>
    <var-decl name='function_npu_device_open' type-id='7c99930c' mangled-name='function_npu_device_open' visibility='default' elf-symbol-id='function_npu_device_open'/>
    <var-decl name='function_npu_device_close' type-id='f82596a8' mangled-name='function_npu_device_close' visibility='default' elf-symbol-id='function_npu_device_close'/>
    <var-decl name='function_npu_device_query' type-id='0136b89d' mangled-name='function_npu_device_query' visibility='default' elf-symbol-id='function_npu_device_query'/>
    <var-decl name='function_npu_device_engine_info' type-id='b7666827' mangled-name='function_npu_device_engine_info' visibility='default' elf-symbol-id='function_npu_device_engine_info'/>
    <var-decl name='function_npu_buffer_create' type-id='1bbb25f2' mangled-name='function_npu_buffer_create' visibility='default' elf-symbol-id='function_npu_buffer_create'/>
    <var-decl name='function_npu_buffer_import' type-id='4137355f' mangled-name='function_npu_buffer_import' visibility='default' elf-symbol-id='function_npu_buffer_import'/>
    <var-decl name='function_npu_buffer_export' type-id='2cd6e7cb' mangled-name='function_npu_buffer_export' visibility='default' elf-symbol-id='function_npu_buffer_export'/>
    <var-decl name='function_npu_buffer_destroy' type-id='1a1b5df0' mangled-name='function_npu_buffer_destroy' visibility='default' elf-symbol-id='function_npu_buffer_destroy'/>
    <var-decl name='function_npu_buffer_data' type-id='4c497a33' mangled-name='function_npu_buffer_data' visibility='default' elf-symbol-id='function_npu_buffer_data'/>
    <var-decl name='function_npu_buffer_bytes' type-id='bffb7097' mangled-name='function_npu_buffer_bytes' visibility='default' elf-symbol-id='function_npu_buffer_bytes'/>
    <var-decl name='function_npu_buffer_begin_access' type-id='2e4c0ef9' mangled-name='function_npu_buffer_begin_access' visibility='default' elf-symbol-id='function_npu_buffer_begin_access'/>
    <var-decl name='function_npu_buffer_end_access' type-id='2e4c0ef9' mangled-name='function_npu_buffer_end_access' visibility='default' elf-symbol-id='function_npu_buffer_end_access'/>
    <var-decl name='function_npu_runner_submit' type-id='ed2bd5c6' mangled-name='function_npu_runner_submit' visibility='default' elf-symbol-id='function_npu_runner_submit'/>
    <var-decl name='function_npu_runner_wait' type-id='860bdcab' mangled-name='function_npu_runner_wait' visibility='default' elf-symbol-id='function_npu_runner_wait'/>
    <var-decl name='function_npu_gpu_query' type-id='fd9c5446' mangled-name='function_npu_gpu_query' visibility='default' elf-symbol-id='function_npu_gpu_query'/>
    <var-decl name='function_npu_static_guid_of' type-id='c5d19633' mangled-name='function_npu_static_guid_of' visibility='default' elf-symbol-id='function_npu_static_guid_of'/>
    <var-decl name='function_npu_dynamic_guid_next' type-id='6ff495fb' mangled-name='function_npu_dynamic_guid_next' visibility='default' elf-symbol-id='function_npu_dynamic_guid_next'/>
    <var-decl name='function_npu_model_load_file' type-id='346ac5e2' mangled-name='function_npu_model_load_file' visibility='default' elf-symbol-id='function_npu_model_load_file'/>
    <var-decl name='function_npu_model_load_memory' type-id='6c5cb44f' mangled-name='function_npu_model_load_memory' visibility='default' elf-symbol-id='function_npu_model_load_memory'/>
    <var-decl name='function_npu_model_destroy' type-id='1dd3c0e7' mangled-name='function_npu_model_destroy' visibility='default' elf-symbol-id='function_npu_model_destroy'/>
    <var-decl name='function_npu_model_input_count' type-id='fd020aee' mangled-name='function_npu_model_input_count' visibility='default' elf-symbol-id='function_npu_model_input_count'/>
    <var-decl name='function_npu_model_output_count' type-id='fd020aee' mangled-name='function_npu_model_output_count' visibility='default' elf-symbol-id='function_npu_model_output_count'/>
    <var-decl name='function_npu_model_input_info' type-id='0cf30077' mangled-name='function_npu_model_input_info' visibility='default' elf-symbol-id='function_npu_model_input_info'/>
    <var-decl name='function_npu_model_output_info' type-id='0cf30077' mangled-name='function_npu_model_output_info' visibility='default' elf-symbol-id='function_npu_model_output_info'/>
    <var-decl name='function_npu_model_find_input' type-id='8b0666b6' mangled-name='function_npu_model_find_input' visibility='default' elf-symbol-id='function_npu_model_find_input'/>
    <var-decl name='function_npu_model_find_output' type-id='8b0666b6' mangled-name='function_npu_model_find_output' visibility='default' elf-symbol-id='function_npu_model_find_output'/>
    <var-decl name='function_npu_model_signature_name' type-id='3047390d' mangled-name='function_npu_model_signature_name' visibility='default' elf-symbol-id='function_npu_model_signature_name'/>
    <var-decl name='function_npu_model_guid' type-id='77e76482' mangled-name='function_npu_model_guid' visibility='default' elf-symbol-id='function_npu_model_guid'/>
    <var-decl name='function_npu_plan_create' type-id='b3cf8b0c' mangled-name='function_npu_plan_create' visibility='default' elf-symbol-id='function_npu_plan_create'/>
    <var-decl name='function_npu_plan_destroy' type-id='8385d19f' mangled-name='function_npu_plan_destroy' visibility='default' elf-symbol-id='function_npu_plan_destroy'/>
    <var-decl name='function_npu_plan_input_count' type-id='5ec739f8' mangled-name='function_npu_plan_input_count' visibility='default' elf-symbol-id='function_npu_plan_input_count'/>
    <var-decl name='function_npu_plan_output_count' type-id='5ec739f8' mangled-name='function_npu_plan_output_count' visibility='default' elf-symbol-id='function_npu_plan_output_count'/>
    <var-decl name='function_npu_plan_input_info' type-id='86b5396f' mangled-name='function_npu_plan_input_info' visibility='default' elf-symbol-id='function_npu_plan_input_info'/>
    <var-decl name='function_npu_plan_output_info' type-id='86b5396f' mangled-name='function_npu_plan_output_info' visibility='default' elf-symbol-id='function_npu_plan_output_info'/>
    <var-decl name='function_npu_plan_workload_count' type-id='5ec739f8' mangled-name='function_npu_plan_workload_count' visibility='default' elf-symbol-id='function_npu_plan_workload_count'/>
    <var-decl name='function_npu_plan_workload_info' type-id='a92d091f' mangled-name='function_npu_plan_workload_info' visibility='default' elf-symbol-id='function_npu_plan_workload_info'/>
    <var-decl name='function_npu_plan_layer_info' type-id='9bfd4739' mangled-name='function_npu_plan_layer_info' visibility='default' elf-symbol-id='function_npu_plan_layer_info'/>
    <var-decl name='function_npu_plan_workload_input' type-id='4f067995' mangled-name='function_npu_plan_workload_input' visibility='default' elf-symbol-id='function_npu_plan_workload_input'/>
    <var-decl name='function_npu_plan_workload_output' type-id='4f067995' mangled-name='function_npu_plan_workload_output' visibility='default' elf-symbol-id='function_npu_plan_workload_output'/>
    <var-decl name='function_npu_plan_input_tensor' type-id='429f375d' mangled-name='function_npu_plan_input_tensor' visibility='default' elf-symbol-id='function_npu_plan_input_tensor'/>
    <var-decl name='function_npu_plan_output_tensor' type-id='429f375d' mangled-name='function_npu_plan_output_tensor' visibility='default' elf-symbol-id='function_npu_plan_output_tensor'/>
    <var-decl name='function_npu_isa_name' type-id='8f576f9b' mangled-name='function_npu_isa_name' visibility='default' elf-symbol-id='function_npu_isa_name'/>
    <var-decl name='function_npu_entity_type_name' type-id='de461452' mangled-name='function_npu_entity_type_name' visibility='default' elf-symbol-id='function_npu_entity_type_name'/>
    <var-decl name='function_npu_plan_describe' type-id='f7d20c93' mangled-name='function_npu_plan_describe' visibility='default' elf-symbol-id='function_npu_plan_describe'/>
    <var-decl name='function_npu_event_type_name' type-id='4a001235' mangled-name='function_npu_event_type_name' visibility='default' elf-symbol-id='function_npu_event_type_name'/>
    <var-decl name='function_npu_runner_observe' type-id='34718aa8' mangled-name='function_npu_runner_observe' visibility='default' elf-symbol-id='function_npu_runner_observe'/>
    <var-decl name='function_npu_runner_create' type-id='4fd14470' mangled-name='function_npu_runner_create' visibility='default' elf-symbol-id='function_npu_runner_create'/>
    <var-decl name='function_npu_runner_destroy' type-id='5357c370' mangled-name='function_npu_runner_destroy' visibility='default' elf-symbol-id='function_npu_runner_destroy'/>
    <var-decl name='function_npu_runner_input' type-id='44c97f22' mangled-name='function_npu_runner_input' visibility='default' elf-symbol-id='function_npu_runner_input'/>
    <var-decl name='function_npu_runner_output' type-id='44c97f22' mangled-name='function_npu_runner_output' visibility='default' elf-symbol-id='function_npu_runner_output'/>
    <var-decl name='function_npu_runner_bind_input' type-id='6ac437e7' mangled-name='function_npu_runner_bind_input' visibility='default' elf-symbol-id='function_npu_runner_bind_input'/>
    <var-decl name='function_npu_runner_bind_output' type-id='6ac437e7' mangled-name='function_npu_runner_bind_output' visibility='default' elf-symbol-id='function_npu_runner_bind_output'/>
    <var-decl name='function_npu_runner_run' type-id='860bdcab' mangled-name='function_npu_runner_run' visibility='default' elf-symbol-id='function_npu_runner_run'/>
    <var-decl name='function_npu_runner_fallback' type-id='45a8cae0' mangled-name='function_npu_runner_fallback' visibility='default' elf-symbol-id='function_npu_runner_fallback'/>
    <var-decl name='function_npu_runner_reset' type-id='860bdcab' mangled-name='function_npu_runner_reset' visibility='default' elf-symbol-id='function_npu_runner_reset'/>
    <var-decl name='function_npu_runner_verify' type-id='26ad2f7b' mangled-name='function_npu_runner_verify' visibility='default' elf-symbol-id='function_npu_runner_verify'/>
    <var-decl name='enum_drm_npu_engine' type-id='4b6b785f' mangled-name='enum_drm_npu_engine' visibility='default' elf-symbol-id='enum_drm_npu_engine'/>
    <var-decl name='struct_drm_npu_array' type-id='aead7a50' mangled-name='struct_drm_npu_array' visibility='default' elf-symbol-id='struct_drm_npu_array'/>
    <var-decl name='enum_drm_npu_query_type' type-id='f4abeefe' mangled-name='enum_drm_npu_query_type' visibility='default' elf-symbol-id='enum_drm_npu_query_type'/>
    <var-decl name='struct_drm_npu_query' type-id='67365d57' mangled-name='struct_drm_npu_query' visibility='default' elf-symbol-id='struct_drm_npu_query'/>
    <var-decl name='struct_drm_npu_device_info' type-id='c9ce9922' mangled-name='struct_drm_npu_device_info' visibility='default' elf-symbol-id='struct_drm_npu_device_info'/>
    <var-decl name='struct_drm_npu_engine_info' type-id='bf3b5932' mangled-name='struct_drm_npu_engine_info' visibility='default' elf-symbol-id='struct_drm_npu_engine_info'/>
    <var-decl name='struct_drm_npu_memory_info' type-id='028d6a63' mangled-name='struct_drm_npu_memory_info' visibility='default' elf-symbol-id='struct_drm_npu_memory_info'/>
    <var-decl name='enum_drm_npu_guilt' type-id='741cbe7a' mangled-name='enum_drm_npu_guilt' visibility='default' elf-symbol-id='enum_drm_npu_guilt'/>
    <var-decl name='struct_drm_npu_context_info' type-id='0efa95bd' mangled-name='struct_drm_npu_context_info' visibility='default' elf-symbol-id='struct_drm_npu_context_info'/>
    <var-decl name='struct_drm_npu_bo_create' type-id='38f9602f' mangled-name='struct_drm_npu_bo_create' visibility='default' elf-symbol-id='struct_drm_npu_bo_create'/>
    <var-decl name='struct_drm_npu_bo_mmap_offset' type-id='84482790' mangled-name='struct_drm_npu_bo_mmap_offset' visibility='default' elf-symbol-id='struct_drm_npu_bo_mmap_offset'/>
    <var-decl name='struct_drm_npu_bo_cpu_access' type-id='2741b18c' mangled-name='struct_drm_npu_bo_cpu_access' visibility='default' elf-symbol-id='struct_drm_npu_bo_cpu_access'/>
    <var-decl name='enum_drm_npu_priority' type-id='890f3f2d' mangled-name='enum_drm_npu_priority' visibility='default' elf-symbol-id='enum_drm_npu_priority'/>
    <var-decl name='struct_drm_npu_context_create' type-id='1b3e4415' mangled-name='struct_drm_npu_context_create' visibility='default' elf-symbol-id='struct_drm_npu_context_create'/>
    <var-decl name='struct_drm_npu_context_destroy' type-id='0ef6047d' mangled-name='struct_drm_npu_context_destroy' visibility='default' elf-symbol-id='struct_drm_npu_context_destroy'/>
    <var-decl name='struct_drm_npu_program_load' type-id='2218903a' mangled-name='struct_drm_npu_program_load' visibility='default' elf-symbol-id='struct_drm_npu_program_load'/>
    <var-decl name='struct_drm_npu_program_unload' type-id='782a1f23' mangled-name='struct_drm_npu_program_unload' visibility='default' elf-symbol-id='struct_drm_npu_program_unload'/>
    <var-decl name='struct_drm_npu_range' type-id='02d6029c' mangled-name='struct_drm_npu_range' visibility='default' elf-symbol-id='struct_drm_npu_range'/>
    <var-decl name='struct_drm_npu_sync' type-id='8a2df84c' mangled-name='struct_drm_npu_sync' visibility='default' elf-symbol-id='struct_drm_npu_sync'/>
    <var-decl name='struct_drm_npu_submit' type-id='92ef19d9' mangled-name='struct_drm_npu_submit' visibility='default' elf-symbol-id='struct_drm_npu_submit'/>
    <var-decl name='struct_drm_npu_span' type-id='88cdf6ed' mangled-name='struct_drm_npu_span' visibility='default' elf-symbol-id='struct_drm_npu_span'/>
    <var-decl name='struct_drm_npu_wait' type-id='d80b12e2' mangled-name='struct_drm_npu_wait' visibility='default' elf-symbol-id='struct_drm_npu_wait'/>
    <var-decl name='enum_npu_type' type-id='1b62b6df' mangled-name='enum_npu_type' visibility='default' elf-symbol-id='enum_npu_type'/>
    <var-decl name='struct_npu_shape' type-id='1cf077fe' mangled-name='struct_npu_shape' visibility='default' elf-symbol-id='struct_npu_shape'/>
    <var-decl name='struct_npu_tensor_info' type-id='927e6297' mangled-name='struct_npu_tensor_info' visibility='default' elf-symbol-id='struct_npu_tensor_info'/>
    <var-decl name='struct_npu_param' type-id='5e73d2aa' mangled-name='struct_npu_param' visibility='default' elf-symbol-id='struct_npu_param'/>
    <var-decl name='enum_npu_padding' type-id='70188f8a' mangled-name='enum_npu_padding' visibility='default' elf-symbol-id='enum_npu_padding'/>
    <var-decl name='enum_npu_activation' type-id='98b27fd7' mangled-name='enum_npu_activation' visibility='default' elf-symbol-id='enum_npu_activation'/>
    <var-decl name='struct_npu_operator_info' type-id='74ccb52a' mangled-name='struct_npu_operator_info' visibility='default' elf-symbol-id='struct_npu_operator_info'/>
    <var-decl name='struct_npu_custom_call' type-id='1d95f3bd' mangled-name='struct_npu_custom_call' visibility='default' elf-symbol-id='struct_npu_custom_call'/>
    <var-decl name='struct_npu_custom_operator' type-id='e00f1979' mangled-name='struct_npu_custom_operator' visibility='default' elf-symbol-id='struct_npu_custom_operator'/>
    <var-decl name='struct_npu_device_info' type-id='5d2d2194' mangled-name='struct_npu_device_info' visibility='default' elf-symbol-id='struct_npu_device_info'/>
    <var-decl name='struct_npu_engine_info' type-id='725de2b0' mangled-name='struct_npu_engine_info' visibility='default' elf-symbol-id='struct_npu_engine_info'/>
    <var-decl name='struct_npu_submit_options' type-id='2a94141c' mangled-name='struct_npu_submit_options' visibility='default' elf-symbol-id='struct_npu_submit_options'/>
    <var-decl name='struct_npu_gpu_info' type-id='5fc05a72' mangled-name='struct_npu_gpu_info' visibility='default' elf-symbol-id='struct_npu_gpu_info'/>
    <var-decl name='struct_npu_static_guid' type-id='b9dae8af' mangled-name='struct_npu_static_guid' visibility='default' elf-symbol-id='struct_npu_static_guid'/>
    <var-decl name='struct_npu_dynamic_guid' type-id='afe41aa6' mangled-name='struct_npu_dynamic_guid' visibility='default' elf-symbol-id='struct_npu_dynamic_guid'/>
    <var-decl name='struct_npu_model_options' type-id='6d6c0c99' mangled-name='struct_npu_model_options' visibility='default' elf-symbol-id='struct_npu_model_options'/>
    <var-decl name='enum_npu_priority' type-id='28d681ef' mangled-name='enum_npu_priority' visibility='default' elf-symbol-id='enum_npu_priority'/>
    <var-decl name='struct_npu_input_shape' type-id='9a0f1683' mangled-name='struct_npu_input_shape' visibility='default' elf-symbol-id='struct_npu_input_shape'/>
    <var-decl name='struct_npu_plan_options' type-id='644fbcc5' mangled-name='struct_npu_plan_options' visibility='default' elf-symbol-id='struct_npu_plan_options'/>
    <var-decl name='struct_npu_layer_info' type-id='1e81799d' mangled-name='struct_npu_layer_info' visibility='default' elf-symbol-id='struct_npu_layer_info'/>
    <var-decl name='struct_npu_workload_info' type-id='3c4bb633' mangled-name='struct_npu_workload_info' visibility='default' elf-symbol-id='struct_npu_workload_info'/>
    <var-decl name='enum_npu_entity_type' type-id='f9b5550d' mangled-name='enum_npu_entity_type' visibility='default' elf-symbol-id='enum_npu_entity_type'/>
    <var-decl name='struct_npu_entity' type-id='a621f70e' mangled-name='struct_npu_entity' visibility='default' elf-symbol-id='struct_npu_entity'/>
    <var-decl name='enum_npu_event_type' type-id='2565811c' mangled-name='enum_npu_event_type' visibility='default' elf-symbol-id='enum_npu_event_type'/>
    <var-decl name='struct_npu_event' type-id='320cb10d' mangled-name='struct_npu_event' visibility='default' elf-symbol-id='struct_npu_event'/>
    <var-decl name='struct_npu_runner_options' type-id='8a6102d6' mangled-name='struct_npu_runner_options' visibility='default' elf-symbol-id='struct_npu_runner_options'/>
    <var-decl name='struct_npu_verify_report' type-id='c2f22531' mangled-name='struct_npu_verify_report' visibility='default' elf-symbol-id='struct_npu_verify_report'/>
    <var-decl name='struct_npu_program_header' type-id='9634a433' mangled-name='struct_npu_program_header' visibility='default' elf-symbol-id='struct_npu_program_header'/>
    <var-decl name='struct_npu_program_tensor' type-id='f5da14d3' mangled-name='struct_npu_program_tensor' visibility='default' elf-symbol-id='struct_npu_program_tensor'/>
    <var-decl name='struct_npu_program_graph' type-id='b1e83520' mangled-name='struct_npu_program_graph' visibility='default' elf-symbol-id='struct_npu_program_graph'/>
    <var-decl name='struct_npu_program_node' type-id='6818304c' mangled-name='struct_npu_program_node' visibility='default' elf-symbol-id='struct_npu_program_node'/>
    <var-decl name='struct_npu_program_layer' type-id='1a7d5b0f' mangled-name='struct_npu_program_layer' visibility='default' elf-symbol-id='struct_npu_program_layer'/>
    <var-decl name='struct_npu_program_param' type-id='0b2e108b' mangled-name='struct_npu_program_param' visibility='default' elf-symbol-id='struct_npu_program_param'/>
    <var-decl name='struct_npu_program_binding' type-id='fe88d3df' mangled-name='struct_npu_program_binding' visibility='default' elf-symbol-id='struct_npu_program_binding'/>
    <var-decl name='struct_npu_program_capabilities' type-id='50602c02' mangled-name='struct_npu_program_capabilities' visibility='default' elf-symbol-id='struct_npu_program_capabilities'/>
    <var-decl name='constant_DRM_NPU_MESSAGE_SIZE' type-id='c47cef78' mangled-name='constant_DRM_NPU_MESSAGE_SIZE' visibility='default' elf-symbol-id='constant_DRM_NPU_MESSAGE_SIZE'/>
    <var-decl name='constant_DRM_NPU_DEVICE_COHERENT' type-id='8f4efe32' mangled-name='constant_DRM_NPU_DEVICE_COHERENT' visibility='default' elf-symbol-id='constant_DRM_NPU_DEVICE_COHERENT'/>
    <var-decl name='constant_DRM_NPU_ACCESS_READ' type-id='8fe7d398' mangled-name='constant_DRM_NPU_ACCESS_READ' visibility='default' elf-symbol-id='constant_DRM_NPU_ACCESS_READ'/>
    <var-decl name='constant_DRM_NPU_ACCESS_WRITE' type-id='4196ef73' mangled-name='constant_DRM_NPU_ACCESS_WRITE' visibility='default' elf-symbol-id='constant_DRM_NPU_ACCESS_WRITE'/>
    <var-decl name='constant_DRM_NPU_ACCESS_END' type-id='2f14bc79' mangled-name='constant_DRM_NPU_ACCESS_END' visibility='default' elf-symbol-id='constant_DRM_NPU_ACCESS_END'/>
    <var-decl name='constant_DRM_NPU_RANGE_READ' type-id='42fa3223' mangled-name='constant_DRM_NPU_RANGE_READ' visibility='default' elf-symbol-id='constant_DRM_NPU_RANGE_READ'/>
    <var-decl name='constant_DRM_NPU_RANGE_WRITE' type-id='d9910642' mangled-name='constant_DRM_NPU_RANGE_WRITE' visibility='default' elf-symbol-id='constant_DRM_NPU_RANGE_WRITE'/>
    <var-decl name='constant_DRM_NPU_RANGE_EXPLICIT_SYNC' type-id='6f34488b' mangled-name='constant_DRM_NPU_RANGE_EXPLICIT_SYNC' visibility='default' elf-symbol-id='constant_DRM_NPU_RANGE_EXPLICIT_SYNC'/>
    <var-decl name='constant_DRM_NPU_SUBMIT_FENCE_FD_IN' type-id='984c0f1c' mangled-name='constant_DRM_NPU_SUBMIT_FENCE_FD_IN' visibility='default' elf-symbol-id='constant_DRM_NPU_SUBMIT_FENCE_FD_IN'/>
    <var-decl name='constant_DRM_NPU_SUBMIT_FENCE_FD_OUT' type-id='af59c189' mangled-name='constant_DRM_NPU_SUBMIT_FENCE_FD_OUT' visibility='default' elf-symbol-id='constant_DRM_NPU_SUBMIT_FENCE_FD_OUT'/>
    <var-decl name='constant_DRM_NPU_SUBMIT_NONBLOCK' type-id='b4bbbe06' mangled-name='constant_DRM_NPU_SUBMIT_NONBLOCK' visibility='default' elf-symbol-id='constant_DRM_NPU_SUBMIT_NONBLOCK'/>
    <var-decl name='constant_DRM_NPU_SUBMIT_PROFILE' type-id='ce6af49b' mangled-name='constant_DRM_NPU_SUBMIT_PROFILE' visibility='default' elf-symbol-id='constant_DRM_NPU_SUBMIT_PROFILE'/>
    <var-decl name='constant_DRM_NPU_QUERY' type-id='f8adbb2b' mangled-name='constant_DRM_NPU_QUERY' visibility='default' elf-symbol-id='constant_DRM_NPU_QUERY'/>
    <var-decl name='constant_DRM_NPU_BO_CREATE' type-id='fc327e7b' mangled-name='constant_DRM_NPU_BO_CREATE' visibility='default' elf-symbol-id='constant_DRM_NPU_BO_CREATE'/>
    <var-decl name='constant_DRM_NPU_BO_MMAP_OFFSET' type-id='efb0f066' mangled-name='constant_DRM_NPU_BO_MMAP_OFFSET' visibility='default' elf-symbol-id='constant_DRM_NPU_BO_MMAP_OFFSET'/>
    <var-decl name='constant_DRM_NPU_BO_CPU_ACCESS' type-id='19ba40aa' mangled-name='constant_DRM_NPU_BO_CPU_ACCESS' visibility='default' elf-symbol-id='constant_DRM_NPU_BO_CPU_ACCESS'/>
    <var-decl name='constant_DRM_NPU_CONTEXT_CREATE' type-id='49e84d31' mangled-name='constant_DRM_NPU_CONTEXT_CREATE' visibility='default' elf-symbol-id='constant_DRM_NPU_CONTEXT_CREATE'/>
    <var-decl name='constant_DRM_NPU_CONTEXT_DESTROY' type-id='1a1f2b69' mangled-name='constant_DRM_NPU_CONTEXT_DESTROY' visibility='default' elf-symbol-id='constant_DRM_NPU_CONTEXT_DESTROY'/>
    <var-decl name='constant_DRM_NPU_PROGRAM_LOAD' type-id='e59d36b8' mangled-name='constant_DRM_NPU_PROGRAM_LOAD' visibility='default' elf-symbol-id='constant_DRM_NPU_PROGRAM_LOAD'/>
    <var-decl name='constant_DRM_NPU_PROGRAM_UNLOAD' type-id='bd90ce7f' mangled-name='constant_DRM_NPU_PROGRAM_UNLOAD' visibility='default' elf-symbol-id='constant_DRM_NPU_PROGRAM_UNLOAD'/>
    <var-decl name='constant_DRM_NPU_SUBMIT' type-id='36d0b88d' mangled-name='constant_DRM_NPU_SUBMIT' visibility='default' elf-symbol-id='constant_DRM_NPU_SUBMIT'/>
    <var-decl name='constant_DRM_NPU_WAIT' type-id='1850e198' mangled-name='constant_DRM_NPU_WAIT' visibility='default' elf-symbol-id='constant_DRM_NPU_WAIT'/>
    <var-decl name='constant_DRM_IOCTL_NPU_QUERY' type-id='b330c645' mangled-name='constant_DRM_IOCTL_NPU_QUERY' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_QUERY'/>
    <var-decl name='constant_DRM_IOCTL_NPU_BO_CREATE' type-id='0c0c4f5d' mangled-name='constant_DRM_IOCTL_NPU_BO_CREATE' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_BO_CREATE'/>
    <var-decl name='constant_DRM_IOCTL_NPU_BO_MMAP_OFFSET' type-id='10699bd0' mangled-name='constant_DRM_IOCTL_NPU_BO_MMAP_OFFSET' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_BO_MMAP_OFFSET'/>
    <var-decl name='constant_DRM_IOCTL_NPU_BO_CPU_ACCESS' type-id='59532504' mangled-name='constant_DRM_IOCTL_NPU_BO_CPU_ACCESS' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_BO_CPU_ACCESS'/>
    <var-decl name='constant_DRM_IOCTL_NPU_CONTEXT_CREATE' type-id='716f118b' mangled-name='constant_DRM_IOCTL_NPU_CONTEXT_CREATE' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_CONTEXT_CREATE'/>
    <var-decl name='constant_DRM_IOCTL_NPU_CONTEXT_DESTROY' type-id='356ca043' mangled-name='constant_DRM_IOCTL_NPU_CONTEXT_DESTROY' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_CONTEXT_DESTROY'/>
    <var-decl name='constant_DRM_IOCTL_NPU_PROGRAM_LOAD' type-id='121decc2' mangled-name='constant_DRM_IOCTL_NPU_PROGRAM_LOAD' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_PROGRAM_LOAD'/>
    <var-decl name='constant_DRM_IOCTL_NPU_PROGRAM_UNLOAD' type-id='7e4857d5' mangled-name='constant_DRM_IOCTL_NPU_PROGRAM_UNLOAD' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_PROGRAM_UNLOAD'/>
    <var-decl name='constant_DRM_IOCTL_NPU_SUBMIT' type-id='0c35e367' mangled-name='constant_DRM_IOCTL_NPU_SUBMIT' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_SUBMIT'/>
    <var-decl name='constant_DRM_IOCTL_NPU_WAIT' type-id='a525b9c6' mangled-name='constant_DRM_IOCTL_NPU_WAIT' visibility='default' elf-symbol-id='constant_DRM_IOCTL_NPU_WAIT'/>
    <var-decl name='constant_NPU_MAX_RANK' type-id='80814d0a' mangled-name='constant_NPU_MAX_RANK' visibility='default' elf-symbol-id='constant_NPU_MAX_RANK'/>
    <var-decl name='constant_NPU_MAX_FILE_BYTES' type-id='da3d3a92' mangled-name='constant_NPU_MAX_FILE_BYTES' visibility='default' elf-symbol-id='constant_NPU_MAX_FILE_BYTES'/>
    <var-decl name='constant_NPU_MAX_TENSOR_BYTES' type-id='be5fd97d' mangled-name='constant_NPU_MAX_TENSOR_BYTES' visibility='default' elf-symbol-id='constant_NPU_MAX_TENSOR_BYTES'/>
    <var-decl name='constant_NPU_MAX_OPERATORS' type-id='f5434455' mangled-name='constant_NPU_MAX_OPERATORS' visibility='default' elf-symbol-id='constant_NPU_MAX_OPERATORS'/>
    <var-decl name='constant_NPU_MAX_TENSORS' type-id='c10cd7da' mangled-name='constant_NPU_MAX_TENSORS' visibility='default' elf-symbol-id='constant_NPU_MAX_TENSORS'/>
    <var-decl name='constant_NPU_MAX_SUBGRAPHS' type-id='89b3a537' mangled-name='constant_NPU_MAX_SUBGRAPHS' visibility='default' elf-symbol-id='constant_NPU_MAX_SUBGRAPHS'/>
    <var-decl name='constant_NPU_MAX_NESTING' type-id='acdf489a' mangled-name='constant_NPU_MAX_NESTING' visibility='default' elf-symbol-id='constant_NPU_MAX_NESTING'/>
    <var-decl name='constant_NPU_MAX_VARIABLES' type-id='2755b2ad' mangled-name='constant_NPU_MAX_VARIABLES' visibility='default' elf-symbol-id='constant_NPU_MAX_VARIABLES'/>
    <var-decl name='constant_NPU_TENSOR_STATE' type-id='636d9528' mangled-name='constant_NPU_TENSOR_STATE' visibility='default' elf-symbol-id='constant_NPU_TENSOR_STATE'/>
    <var-decl name='constant_NPU_TENSOR_BORROWED' type-id='bd5dcc4b' mangled-name='constant_NPU_TENSOR_BORROWED' visibility='default' elf-symbol-id='constant_NPU_TENSOR_BORROWED'/>
    <var-decl name='constant_NPU_NO_TENSOR' type-id='adf565dc' mangled-name='constant_NPU_NO_TENSOR' visibility='default' elf-symbol-id='constant_NPU_NO_TENSOR'/>
    <var-decl name='constant_NPU_ACCESS_READ' type-id='4e1c96e2' mangled-name='constant_NPU_ACCESS_READ' visibility='default' elf-symbol-id='constant_NPU_ACCESS_READ'/>
    <var-decl name='constant_NPU_ACCESS_WRITE' type-id='d703d465' mangled-name='constant_NPU_ACCESS_WRITE' visibility='default' elf-symbol-id='constant_NPU_ACCESS_WRITE'/>
    <var-decl name='constant_NPU_SUBMIT_IN_FENCE' type-id='138e4e15' mangled-name='constant_NPU_SUBMIT_IN_FENCE' visibility='default' elf-symbol-id='constant_NPU_SUBMIT_IN_FENCE'/>
    <var-decl name='constant_NPU_GPU_IS_CPU' type-id='ff4ba425' mangled-name='constant_NPU_GPU_IS_CPU' visibility='default' elf-symbol-id='constant_NPU_GPU_IS_CPU'/>
    <var-decl name='constant_NPU_GUID_STATIC_BIT' type-id='01eee34d' mangled-name='constant_NPU_GUID_STATIC_BIT' visibility='default' elf-symbol-id='constant_NPU_GUID_STATIC_BIT'/>
    <var-decl name='constant_NPU_PLAN_STRICT' type-id='b09485b0' mangled-name='constant_NPU_PLAN_STRICT' visibility='default' elf-symbol-id='constant_NPU_PLAN_STRICT'/>
    <var-decl name='constant_NPU_PLAN_FP16' type-id='1b8b7c24' mangled-name='constant_NPU_PLAN_FP16' visibility='default' elf-symbol-id='constant_NPU_PLAN_FP16'/>
    <var-decl name='constant_NPU_PLAN_TUNE' type-id='a7def89f' mangled-name='constant_NPU_PLAN_TUNE' visibility='default' elf-symbol-id='constant_NPU_PLAN_TUNE'/>
    <var-decl name='constant_NPU_ENTITY_FALLBACK' type-id='ef52a7df' mangled-name='constant_NPU_ENTITY_FALLBACK' visibility='default' elf-symbol-id='constant_NPU_ENTITY_FALLBACK'/>
    <var-decl name='constant_NPU_MAX_THREADS' type-id='9307276d' mangled-name='constant_NPU_MAX_THREADS' visibility='default' elf-symbol-id='constant_NPU_MAX_THREADS'/>
    <var-decl name='constant_NPU_PROGRAM_MAGIC' type-id='28701ae5' mangled-name='constant_NPU_PROGRAM_MAGIC' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_MAGIC'/>
    <var-decl name='constant_NPU_PROGRAM_VERSION' type-id='ceb438fa' mangled-name='constant_NPU_PROGRAM_VERSION' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_VERSION'/>
    <var-decl name='constant_NPU_PROGRAM_ALIGN' type-id='6f281a17' mangled-name='constant_NPU_PROGRAM_ALIGN' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_ALIGN'/>
    <var-decl name='constant_NPU_PROGRAM_DATA_ALIGN' type-id='a6f00630' mangled-name='constant_NPU_PROGRAM_DATA_ALIGN' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_DATA_ALIGN'/>
    <var-decl name='constant_NPU_PROGRAM_MAX_RANK' type-id='a5f95977' mangled-name='constant_NPU_PROGRAM_MAX_RANK' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_MAX_RANK'/>
    <var-decl name='constant_NPU_PROGRAM_MAX_RANGES' type-id='13abbca3' mangled-name='constant_NPU_PROGRAM_MAX_RANGES' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_MAX_RANGES'/>
    <var-decl name='constant_NPU_PROGRAM_OPERATOR_CODES' type-id='747d6e43' mangled-name='constant_NPU_PROGRAM_OPERATOR_CODES' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_OPERATOR_CODES'/>
    <var-decl name='constant_NPU_PROGRAM_NO_TENSOR' type-id='9593a847' mangled-name='constant_NPU_PROGRAM_NO_TENSOR' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_NO_TENSOR'/>
    <var-decl name='constant_NPU_PROGRAM_FP16' type-id='94516eef' mangled-name='constant_NPU_PROGRAM_FP16' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_FP16'/>
    <var-decl name='constant_NPU_PROGRAM_TENSOR_CONSTANT' type-id='42c35304' mangled-name='constant_NPU_PROGRAM_TENSOR_CONSTANT' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_TENSOR_CONSTANT'/>
    <var-decl name='constant_NPU_PROGRAM_TENSOR_STATE' type-id='21658a45' mangled-name='constant_NPU_PROGRAM_TENSOR_STATE' visibility='default' elf-symbol-id='constant_NPU_PROGRAM_TENSOR_STATE'/>
    <function-type size-in-bits='64' id='2d09af27'>
      <return type-id='e1b11550'/>
    </function-type>
    <function-type size-in-bits='64' id='a535e37f'>
      <parameter type-id='80f4b756'/>
      <return type-id='b5887f67'/>
    </function-type>
    <function-type size-in-bits='64' id='4b58e3f8'>
      <parameter type-id='bd2c2a63'/>
      <return type-id='b5887f67'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='aaeab0a1'>
      <parameter type-id='bd2c2a63'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='fafab11e'>
      <parameter type-id='abb181e6'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='d5e66e68'>
      <parameter type-id='a38348f2'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='bdcb6499'>
      <parameter type-id='c63a8333'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='00407196'>
      <parameter type-id='f902d69a'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='47e1f19f'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='648716f8'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9d384728'/>
      <parameter type-id='64011130'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='d8b6b9b2'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='97f3b28d'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='04a982e6'>
      <parameter type-id='625f7248'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='ff33e5c3'>
      <parameter type-id='625f7248'/>
      <parameter type-id='1cf077fe'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='3706b5b1'>
      <parameter type-id='3ddf892e'/>
      <parameter type-id='5d2d2194'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='8bae7063'>
      <parameter type-id='3ddf892e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='725de2b0'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='75f517fc'>
      <parameter type-id='bd2c2a63'/>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='7281cdcb'>
      <parameter type-id='bd2c2a63'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='927e6297'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='d8124a69'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='52c9f423'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='927e6297'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='2044fe7b'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3c4bb633'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='e125c22d'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1e81799d'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='dec31fd9'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='927e6297'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='eac7a057'>
      <parameter type-id='500ba105'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='f3b16d65'>
      <parameter type-id='500ba105'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='6c35efde'>
      <parameter type-id='dfb9db8c'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='27e64446'>
      <parameter type-id='d794c652'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='85cfa799'>
      <parameter type-id='dfb9db8c'/>
      <parameter type-id='206ea3bc'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='89886bbc'>
      <parameter type-id='dfb9db8c'/>
      <parameter type-id='517d93b7'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='c1abdcc7'>
      <parameter type-id='dfb9db8c'/>
      <parameter type-id='3ab963ba'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='2b1f5773'>
      <parameter type-id='dfb9db8c'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='89379b81'>
      <parameter type-id='dfb9db8c'/>
      <parameter type-id='64011130'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='ab2f2c2a'>
      <parameter type-id='3e76283a'/>
      <parameter type-id='dbd3c24e'/>
      <parameter type-id='2843a12c'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='35453936'>
      <parameter type-id='aa92458e'/>
      <parameter type-id='b88e7b4d'/>
      <parameter type-id='f6b7eb1d'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='72403f23'>
      <parameter type-id='aa92458e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='314ebcfd'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='f4fedd38'>
      <parameter type-id='aa92458e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='314ebcfd'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='125ca287'>
      <parameter type-id='827b0ea5'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='23ddffc4'>
      <parameter type-id='827b0ea5'/>
      <parameter type-id='dda1b157'/>
      <parameter type-id='7292109c'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='fb8e067f'>
      <parameter type-id='827b0ea5'/>
      <parameter type-id='c2f22531'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='cbbc57e3'>
      <parameter type-id='827b0ea5'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='56732a43'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='67cdafa4'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5fc05a72'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='eef60e03'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9d384728'/>
      <parameter type-id='64011130'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='db834a1b'>
      <parameter type-id='30b04856'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='b73e66c4'>
      <parameter type-id='bd2c2a63'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='063064b6'>
      <parameter type-id='39ca0f4d'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='c9a57bb7'>
      <parameter type-id='f902d69a'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='4aed4f1f'>
      <parameter type-id='39ca0f4d'/>
      <parameter type-id='0f71ec8a'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='afb67b7e'>
      <parameter type-id='500ba105'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2de269b5'>
      <parameter type-id='dfb9db8c'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1ebc9f16'>
      <parameter type-id='bae68f75'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='15815d5b'>
      <parameter type-id='3e76283a'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='79549673'>
      <parameter type-id='aa92458e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c12f635e'>
      <parameter type-id='827b0ea5'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='de9f017e'>
      <parameter type-id='827b0ea5'/>
      <parameter type-id='13a2329d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d6fc5ae8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='214ec0a5'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b4cc6c6f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='79c74b30'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='609191f2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='7c5064e4'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f8d73465'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='929e7c8d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f61fb04f'>
      <parameter type-id='30b04856'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='f64addf0'>
      <parameter type-id='827b0ea5'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
