/* The layout of a static Linux program, used when no script has SECTIONS. */
SECTIONS
{
  . = SEGMENT_START("text-segment", 0x10000);
  PROVIDE(__executable_start = .);
  . += SIZEOF_HEADERS;
  .note.gnu.build-id : { *(.note.gnu.build-id) }
  .text : {
    *(.text.init .text.unlikely .text.unlikely.* .text.exit .text.exit.* .text.startup .text.startup.*)
    *(.text .text.* .gnu.linkonce.t.*)
  }
  .init : { KEEP(*(.init)) }
  .fini : { KEEP(*(.fini)) }
  PROVIDE(_etext = .);
  PROVIDE(etext = .);
  .rodata : { *(.rodata .rodata.* .gnu.linkonce.r.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }

  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));
  .tdata : { *(.tdata .tdata.*) }
  .tbss : { *(.tbss .tbss.*) }
  .preinit_array : { KEEP(*(.preinit_array)) }
  /* The .ctors and .dtors of crtbegin.o and crtend.o hold marks for the ends of the list, not functions. */
  .init_array : {
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) SORT_BY_INIT_PRIORITY(.ctors.*)))
    KEEP(*(SORT_NONE(.init_array) SORT_NONE(EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .ctors)))
  }
  .fini_array : {
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) SORT_BY_INIT_PRIORITY(.dtors.*)))
    KEEP(*(SORT_NONE(.fini_array) SORT_NONE(EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .dtors)))
  }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) }
  .got : { *(.got) }
  .data : { *(.data .data.* .gnu.linkonce.d.*) }
  .sdata : { *(.srodata .srodata.*) *(.sdata .sdata.* .gnu.linkonce.s.*) }
  PROVIDE(_edata = .);
  PROVIDE(edata = .);
  .sbss : { PROVIDE(__bss_start = .); *(.sbss .sbss.* .gnu.linkonce.sb.*) }
  .bss : { *(.bss .bss.* .gnu.linkonce.b.* COMMON) }
  . = ALIGN(16);
  /* gp reaches 2 KiB each way. The window starts at the small data, or earlier if it would pass the end. */
  PROVIDE(__global_pointer$ = MIN(ADDR(.sdata), MAX(ADDR(.data), . - 0x1000)) + 0x800);
  PROVIDE(_end = .);
  PROVIDE(end = .);
}
