using System;
using System.Net.Security;
using System.Net.Sockets;

namespace Muster
{
    /// <summary>A client's settings. It copies them when it is made.</summary>
    public sealed class ClientOptions
    {
        /// <summary>The game's build number, which login.min_build may refuse.</summary>
        public uint Build { get; set; }

        /// <summary>A folder that keeps the game's data, so that a later run downloads only a new version. Null is none.</summary>
        public string ContentCache { get; set; }

        /// <summary>Whether a battle's unreliable messages go by UDP when that gets through.</summary>
        public bool Udp { get; set; } = true;

        /// <summary>For how long a session that has lost its Lobby tries to sign in again by itself. With zero, it ends at once.</summary>
        public TimeSpan Relogin { get; set; } = TimeSpan.FromMinutes(1);

        /// <summary>How long a request waits for its answer, before it fails with Code.OutcomeUnknown.</summary>
        public TimeSpan RequestTimeout { get; set; } = TimeSpan.FromMinutes(1);

        /// <summary>Gets whatever one of the game's callbacks throws in Poll. If it is null, Unity's console does.</summary>
        public Action<Exception> OnCallbackException { get; set; }

        /// <summary>Judges a server's certificate, on another thread. If it is null, the system's authorities must vouch for it.</summary>
        public RemoteCertificateValidationCallback CheckCertificate { get; set; }

        /// <summary>Returns a connected, blocking TCP or UDP socket for a host and a port, in place of the SDK. It runs on another thread.</summary>
        public Func<string, int, ProtocolType, Socket> Connect { get; set; }

        internal ClientOptions Copy()
        {
            if (RequestTimeout <= TimeSpan.Zero) throw new ArgumentException("RequestTimeout must be above zero");
            if (Relogin < TimeSpan.Zero) throw new ArgumentException("Relogin must not be below zero");
            return (ClientOptions)MemberwiseClone();
        }
    }
}
