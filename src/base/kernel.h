/* Numbers of Linux's interface that the headers of musl, or of glibc 2.28, do not have. They are the same on
 * every processor, and stating them here spares a build the kernel's own headers. A kernel that is too old
 * for one refuses the call. */
#ifndef GENGC_BASE_KERNEL_H
#define GENGC_BASE_KERNEL_H

enum { KERNEL_FUTEX_WAIT = 128, KERNEL_FUTEX_WAKE = 129, KERNEL_FUTEX_CMP_REQUEUE = 132 }; /* all private */
enum { KERNEL_MEMBARRIER_PRIVATE_EXPEDITED = 8, KERNEL_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 16 };
enum { KERNEL_MADV_POPULATE_WRITE = 23 };
enum { KERNEL_MREMAP_DONTUNMAP = 4 };

#endif
