# bash reads this first when the client starts it. A command of the model's starts again through shellgate, to show live.
unset BASH_ENV
if [ -n "${BASH_EXECUTION_STRING-}" ] && @is_a_command && [ -x @link ] && ! shopt -q login_shell; then
    exec @link -c "$BASH_EXECUTION_STRING" "$0" "$@"
fi
