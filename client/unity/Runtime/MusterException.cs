using System;
using System.Text;
using Muster.V1;

namespace Muster
{
    /// <summary>Why a request failed or a link closed. Match on Code and Reason; Message is for people.</summary>
    public sealed class MusterException : Exception
    {
        internal MusterException(Code code, string text, Exception inner = null) : this(new Error { Code = code, Message = text }, inner) { }

        /// <summary>Keeps nothing of error, which may be decoded into again.</summary>
        internal MusterException(Error error, Exception inner = null) : base(Describe(error), inner)
        {
            Code = error.Code;
            Reason = error.Reason;
            Text = error.Message;
            RetryAfter = TimeSpan.FromMilliseconds(Math.Min(error.RetryAfterMs, 1UL << 46));
        }

        public Code Code { get; }

        /// <summary>With Code.Rejected, the game's own name for the refusal, such as "too_far". Otherwise it is empty.</summary>
        public string Reason { get; }

        /// <summary>If it is not zero, trying again is useless before this time has passed.</summary>
        public TimeSpan RetryAfter { get; }

        /// <summary>Message without the name before it.</summary>
        internal string Text { get; }

        /// <summary>Whether a battle or a session may still be had although its door or its link failed so.</summary>
        internal bool Astray =>
            Code == Code.ConnectionLost || Code == Code.TimedOut || Code == Code.ResumeFailed ||
            Code == Code.Unavailable || Code == Code.ShuttingDown || Code == Code.PassExpired;

        /// <summary>Whether an attempt that failed so is worth another.</summary>
        internal bool Passing => Code == Code.ConnectionLost || Code == Code.TimedOut || Code == Code.Full || Code == Code.RateLimited;

        internal static MusterException BadFrame(string text) => new MusterException(Code.BadFrame, text);

        /// <summary>Gives any exception a code.</summary>
        internal static MusterException Of(Exception e)
        {
            if (e is Protobuf.MalformedException) return BadFrame("what the server sent does not decode: " + e.Message);
            return e as MusterException ?? new MusterException(Code.Internal, "the client failed: " + e.Message, e);
        }

        internal Error ToError() => new Error { Code = Code, Message = Text, Reason = Reason };

        static string Describe(Error error)
        {
            var text = new StringBuilder(error.Reason);
            if (text.Length == 0)
            {
                foreach (char c in error.Code.ToString())
                {
                    if (char.IsUpper(c) && text.Length > 0) text.Append('_');
                    text.Append(char.ToLowerInvariant(c));
                }
            }
            return (error.Message == "" ? text : text.Append(": ").Append(error.Message)).ToString();
        }
    }
}
