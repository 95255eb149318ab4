// See extension.h.
