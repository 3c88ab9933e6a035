#pragma once

#include <cstddef>

namespace rayfit::platform {

/// Memory that starts on a cache line, in huge pages if it fills one. Throws std::bad_alloc.
void* allocate_pages(std::size_t bytes);
void free_pages(void* memory);

/// Has the allocator keep freed blocks of up to some tens of megabytes, rather than give their pages back.
void keep_freed_memory();

/// The most that this process has held in RAM.
std::size_t peak_memory_bytes();

}  // namespace rayfit::platform
