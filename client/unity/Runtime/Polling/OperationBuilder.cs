using System;
using System.ComponentModel;
using System.Runtime.CompilerServices;

namespace Muster
{
    // The builders are classes, so that a state machine and the copy that Start boxes share one.
    // Mono's compiler refuses a bare "return;" in an async method that returns Operation.

    /// <summary>For the compiler: lets an async method return an Operation.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public sealed class OperationBuilder
    {
        Action step;

        public static OperationBuilder Create() => new OperationBuilder();

        public Operation Task { get; } = new Operation();

        public void Start<TMachine>(ref TMachine machine) where TMachine : IAsyncStateMachine
        {
            IAsyncStateMachine boxed = machine;
            step = boxed.MoveNext;
            step();
        }

        public void SetStateMachine(IAsyncStateMachine machine) { }

        public void SetResult() => Task.End(null);

        public void SetException(Exception e) => Task.End(MusterException.Of(e));

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion where TMachine : IAsyncStateMachine => awaiter.OnCompleted(step);

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion where TMachine : IAsyncStateMachine => awaiter.OnCompleted(step);
    }

    /// <summary>For the compiler: lets an async method return an Operation with a result.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public sealed class OperationBuilder<T>
    {
        Action step;

        public static OperationBuilder<T> Create() => new OperationBuilder<T>();

        public Operation<T> Task { get; } = new Operation<T>();

        public void Start<TMachine>(ref TMachine machine) where TMachine : IAsyncStateMachine
        {
            IAsyncStateMachine boxed = machine;
            step = boxed.MoveNext;
            step();
        }

        public void SetStateMachine(IAsyncStateMachine machine) { }

        public void SetResult(T result) => Task.Succeed(result);

        public void SetException(Exception e) => Task.End(MusterException.Of(e));

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion where TMachine : IAsyncStateMachine => awaiter.OnCompleted(step);

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion where TMachine : IAsyncStateMachine => awaiter.OnCompleted(step);
    }
}
