#ifndef SCALARJIT_EXPORT_H
#define SCALARJIT_EXPORT_H

/* Marks the symbols that a shared build exports. Everything else is hidden. */
#define SCALARJIT_API __attribute__((visibility("default")))

#endif
