# With newlib's libnosys there is nothing to return to.
# exports: _exit

function _exit
1:  j 1b
endfunction _exit
