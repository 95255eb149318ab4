# Firmware that was written for newlib connects it to the board by defining _write, _sbrk and their kin. When picolibc
# stands in for newlib, each of its system functions goes to that hook. nosys.s has those that the firmware leaves out.
# each: NAME=read
# each: NAME=write
# each: NAME=open
# each: NAME=close
# each: NAME=lseek
# each: NAME=fstat
# each: NAME=isatty
# each: NAME=sbrk
# each: NAME=getpid
# each: NAME=kill
# exports: $NAME

function $NAME
    tail _$NAME
endfunction $NAME
