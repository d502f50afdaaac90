using System;
using System.Threading;

namespace Muster
{
    /// <summary>Work that blocks, such as DNS or a handshake, on a thread of its own.</summary>
    sealed class Job<T> : IPolled where T : class
    {
        readonly Operation<T> operation = new Operation<T>();
        readonly Action<T> discard;
        readonly object guard = new object(); // guards the rest
        bool abandoned;
        T result;
        Exception failure;

        Job(Action<T> discard) { this.discard = discard; }

        /// <summary>
        /// work must return something. discard gets a result that comes after the operation has been ended otherwise,
        /// as by a timeout, or after the client was disposed.
        /// </summary>
        public static Operation<T> Start(Loop loop, Func<T> work, Action<T> discard)
        {
            if (loop.Disposed) return Operation<T>.Failed(Loop.DisposedError());
            var job = new Job<T>(discard);
            loop.Add(job);
            new Thread(() => job.Run(work)) { IsBackground = true, Name = "Muster dial" }.Start();
            return job.operation;
        }

        void Run(Func<T> work)
        {
            try
            {
                T made = work();
                lock (guard)
                {
                    if (abandoned) discard(made);
                    else result = made;
                }
            }
            catch (Exception e)
            {
                lock (guard) failure = e;
            }
        }

        public bool Poll()
        {
            if (operation.IsDone)
            {
                Dispose();
                return false;
            }
            T made;
            Exception failed;
            lock (guard)
            {
                made = result;
                failed = failure;
                result = null;
            }
            if (made != null) operation.Succeed(made);
            else if (failed != null) operation.End(MusterException.Of(failed));
            return !operation.IsDone;
        }

        public void Dispose()
        {
            lock (guard)
            {
                abandoned = true;
                if (result != null) discard(result);
                result = null;
            }
        }
    }
}
