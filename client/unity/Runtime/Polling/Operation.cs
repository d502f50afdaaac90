using System;
using System.Collections;
using System.Collections.Generic;
using System.ComponentModel;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Muster
{
    /// <summary>
    /// Work that ends in a later <see cref="MusterClient.Poll"/>. Await it, yield it from a coroutine, give it a
    /// callback with Then, or look at IsDone. Unlike a Task it goes on inside Poll, in order with the events.
    /// </summary>
    [AsyncMethodBuilder(typeof(OperationBuilder))]
    public class Operation : IEnumerator, INotifyCompletion
    {
        List<Action> waiting;

        internal Operation() { }

        public bool IsDone { get; private set; }

        /// <summary>Why it failed, or null. Awaiting throws this.</summary>
        public MusterException Error { get; private set; }

        /// <summary>Calls back when it has succeeded or failed, or at once if it has.</summary>
        public void Then(Action<Operation> callback) => OnCompleted(() => callback(this));

        /// <summary>For Task.WhenAll and other libraries. Never block on the task in the thread that polls.</summary>
        public Task AsTask() => ToTask(() => true);

        [EditorBrowsable(EditorBrowsableState.Never)]
        public Operation GetAwaiter() => this;

        [EditorBrowsable(EditorBrowsableState.Never)]
        public bool IsCompleted => IsDone;

        [EditorBrowsable(EditorBrowsableState.Never)]
        public void GetResult()
        {
            if (!IsDone) throw new InvalidOperationException("the operation is not done; await it, and keep calling Poll");
            if (Error != null) throw Error;
        }

        [EditorBrowsable(EditorBrowsableState.Never)]
        public void OnCompleted(Action continuation)
        {
            if (IsDone) continuation();
            else (waiting ?? (waiting = new List<Action>(1))).Add(continuation);
        }

        object IEnumerator.Current => null;

        bool IEnumerator.MoveNext() => !IsDone;

        void IEnumerator.Reset() => throw new NotSupportedException();

        /// <summary>Ends when this does, but never fails.</summary>
        internal Operation Settled()
        {
            var settled = new Operation();
            OnCompleted(() => settled.End(null));
            return settled;
        }

        /// <summary>Only the first end counts. Outside Poll, end only an operation that nobody can be waiting for.</summary>
        internal void End(MusterException error)
        {
            if (IsDone) return;
            IsDone = true;
            Error = error;
            if (waiting == null) return;
            foreach (Action continuation in waiting) Loop.Call(continuation);
            waiting = null;
        }

        internal Task<T> ToTask<T>(Func<T> result)
        {
            var task = new TaskCompletionSource<T>();
            OnCompleted(() =>
            {
                if (Error != null) task.SetException(Error);
                else task.SetResult(result());
            });
            return task.Task;
        }
    }

    /// <summary>An operation with a result.</summary>
    [AsyncMethodBuilder(typeof(OperationBuilder<>))]
    public sealed class Operation<T> : Operation
    {
        T result;

        internal Operation() { }

        /// <summary>It throws Error if the operation failed, and InvalidOperationException before it is done.</summary>
        public T Result => GetResult();

        /// <summary>Calls back when it has succeeded or failed, or at once if it has.</summary>
        public void Then(Action<Operation<T>> callback) => OnCompleted(() => callback(this));

        /// <summary>For Task.WhenAll and other libraries. Never block on the task in the thread that polls.</summary>
        public new Task<T> AsTask() => ToTask(() => result);

        [EditorBrowsable(EditorBrowsableState.Never)]
        public new Operation<T> GetAwaiter() => this;

        [EditorBrowsable(EditorBrowsableState.Never)]
        public new T GetResult()
        {
            base.GetResult();
            return result;
        }

        internal void Succeed(T value)
        {
            if (IsDone) return;
            result = value;
            End(null);
        }

        internal static Operation<T> Failed(MusterException error)
        {
            var failed = new Operation<T>();
            failed.End(error);
            return failed;
        }
    }
}
