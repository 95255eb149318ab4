# The hooks of newlib's libnosys, which fail.
# They leave errno alone, since it is thread-local and start-up code for newlib does not set tp.
# exports: _read _write _open _close _lseek _fstat _isatty _getpid _kill

.irp name, _read, _write, _open, _close, _lseek, _fstat, _getpid, _kill
function \name
    li a0, -1
    li a1, -1
    ret
endfunction \name
.endr

function _isatty
    li a0, 0
    ret
endfunction _isatty
