# The lock around a narrow far store. The glue's process has one thread and takes no signals, so there is nobody to keep out.
# exports: __rivet_far_lock __rivet_far_unlock

function __rivet_far_lock
    ret
endfunction __rivet_far_lock

function __rivet_far_unlock
    ret
endfunction __rivet_far_unlock
