/* The first 64 KiB of virt's memory stand for flash. */
MEMORY {
    flash (rx) : ORIGIN = 0x80000000, LENGTH = 64K
    ram (rw)   : ORIGIN = 0x80010000, LENGTH = 16K
}
ENTRY(_start)
SECTIONS {
    .text : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) . = ALIGN(4); } > flash
    .data : { data_start = .; *(.data* .sdata*) . = ALIGN(4); data_end = .; } > ram AT > flash
    data_image = LOADADDR(.data);
    .bss : { *(.sbss* .bss*) . = ALIGN(4); bss_end = .; } > ram
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
